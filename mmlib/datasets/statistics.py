"""The numbers by which the sources describe a data set."""

import numpy as np


def tag_statistics(train_tags: np.ndarray, n_test: int) -> dict[str, float]:
    """The sizes, and the mean, least, median and most of "tags per image" and of "images per tag" in training."""
    found: dict[str, float] = {"tags": train_tags.shape[1], "training images": len(train_tags), "test images": n_test}
    for name, counts in (("tags per image", train_tags.sum(axis=1)), ("images per tag", train_tags.sum(axis=0))):
        summary = {"mean": counts.mean(), "least": counts.min(), "median": np.median(counts), "most": counts.max()}
        found |= {f"{name}, {kind}": float(value) for kind, value in summary.items()}
    return found
