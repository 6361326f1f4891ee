"""The DINOv2 network (Oquab et al., 2023) on one picture at a time. It needs the ``deep`` extra.

Results are cached under this module's code, so it imports nothing else of mmlib.
"""

from functools import cache
from typing import Any

import numpy as np
from PIL import Image

MODEL, REVISION = "facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056"
#: Time grows with the number of patches. These keep 1,000 pictures under a minute on two cores in float32.
PATCH, N_PATCHES = 14, 150
_MEAN, _DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)


@cache
def network() -> Any:
    """The pretrained network, downloaded on first use (88 MB). In float32, so that all processors agree."""
    import torch
    from transformers import AutoModel
    from transformers.utils import logging

    logging.disable_progress_bar()
    return AutoModel.from_pretrained(MODEL, revision=REVISION, dtype=torch.float32).eval()


def resized(picture: Image.Image, n_patches: int = N_PATCHES) -> np.ndarray:
    """The whole picture, uncropped, as about ``n_patches`` patches: height x width x 3 in uint8."""
    stretch = np.sqrt(np.clip(picture.width / picture.height, 1 / 4, 4))
    size = [PATCH * round(np.sqrt(n_patches) * factor) for factor in (stretch, 1 / stretch)]
    return np.asarray(picture.convert("RGB").resize((size[0], size[1]), Image.Resampling.BICUBIC, reducing_gap=3))


def describe(pixels: np.ndarray) -> np.ndarray:
    """The class tokens of the last four layers and the last one's mean patch token, each scaled to unit length."""
    import torch

    batch = torch.from_numpy((pixels / np.float32(255) - _MEAN) / _DEVIATION).permute(2, 0, 1)[None]
    with torch.inference_mode():
        layers = network()(batch, output_hidden_states=True).hidden_states[-4:]
        tokens = network().layernorm(torch.cat(layers)).numpy()
    return np.concatenate([part / np.linalg.norm(part) for part in (*tokens[:, 0], tokens[-1, 1:].mean(axis=0))])
