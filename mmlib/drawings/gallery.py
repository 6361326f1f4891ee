"""Pictures over their captions."""

import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from PIL import Image


def gallery(
    pictures: Sequence[Image.Image | None], captions: Sequence[str], columns: int = 4, width: float = 2.3
) -> Figure:
    """Pictures over their captions. Where no picture may be shown, the captions stand alone."""
    wrapped = ["\n".join(textwrap.fill(line, int(width * 15)) for line in text.splitlines()) for text in captions]
    text_height = 0.14 * (1 + max(text.count("\n") for text in wrapped)) + 0.15
    picture_height = min(1.35, width - 0.16) if any(picture is not None for picture in pictures) else 0.0
    columns = min(columns, len(captions))
    rows, height = -(-len(captions) // columns), picture_height + text_height
    figure = Figure(figsize=(width * columns, height * rows + 0.4))
    inches = figure.get_size_inches()
    for i, (picture, text) in enumerate(zip(pictures, wrapped, strict=True)):
        left, bottom = width * (i % columns) + 0.08, height * (rows - 1 - i // columns) + text_height
        figure.text(left / inches[0], (bottom - 0.05) / inches[1], text, va="top", fontsize=8)
        if picture is not None:
            box = np.array([left, bottom, width - 0.16, picture_height]) / np.tile(inches, 2)
            ax = figure.add_axes(tuple(box), anchor="SW")
            ax.imshow(picture)
            ax.set_axis_off()
    return figure
