"""Learnt features: DINOv2's description of each picture. Notebook 07 compares them with hand-made ones."""

from collections.abc import Sequence
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
from joblib import Parallel, delayed, parallel_config

from mmlib.core.errors import DataError
from mmlib.core.store import cached
from mmlib.datasets import dinov2
from mmlib.datasets.types import Dataset, Pictures

VIEW, WIDTH = "Dino", 5 * 384


def available() -> bool:
    """Whether the ``deep`` extra is installed."""
    return all(find_spec(package) for package in ("torch", "transformers"))


def _extract(pictures: Pictures, ids: list[str], n_patches: int) -> np.ndarray:
    import torch

    try:
        dinov2.network()
    except OSError as error:
        raise DataError(
            f"Could not get {dinov2.MODEL} from Hugging Face ({str(error).partition(chr(10))[0]}). "
            "Check the connection, or use hand-made features."
        ) from None

    def describe(image_id: str) -> np.ndarray:
        # Also cached by its pixels: an interrupted run resumes, and one new photo costs one photo's time.
        return cached(dinov2.describe, dinov2.resized(pictures(image_id), n_patches))

    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # one picture per thread: the same arithmetic, whatever the number of cores
    try:
        return np.array(Parallel()(map(delayed(describe), ids)), np.float32).reshape(len(ids), WIDTH)
    finally:
        torch.set_num_threads(threads)


def learnt_features(
    pictures: Pictures, ids: Sequence[str] | np.ndarray, jobs: int = -1, n_patches: int = dinov2.N_PATCHES
) -> np.ndarray:
    """Images x ``WIDTH`` in float32, for Euclidean distances. Cached, and computed on ``jobs`` threads."""
    if not available():
        raise DataError('Learnt features need the deep extra: pip install ".[deep]" in the checkout.')
    with parallel_config("threading", n_jobs=jobs):
        return cached(_extract, pictures, [str(image_id) for image_id in ids], n_patches)


def with_learnt(data: Dataset, *, keep: bool = False, jobs: int = -1, n_patches: int = dinov2.N_PATCHES) -> Dataset:
    """The data set with the view "Dino": in place of its other views, or after them with ``keep``."""
    data.require(["pictures"])
    assert data.pictures is not None
    splits = []
    for split in (data.train, data.test):
        features = learnt_features(data.pictures, split.ids, jobs, n_patches)
        splits.append(replace(split, views=(split.views if keep else {}) | {VIEW: features}))
    train, test = splits
    metrics = (data.metrics if keep else {}) | {VIEW: "euclidean"}
    return replace(data, train=train, test=test, metrics=metrics, counts=data.counts if keep else None)
