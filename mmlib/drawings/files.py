"""A figure as the bytes of a file. The same figure always gives the same bytes."""

import io
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatterSciNotation, NullFormatter, StrMethodFormatter
from PIL import Image


def _render(figure: Figure, **options: Any) -> io.BytesIO:
    for axis in (axis for ax in figure.axes for axis in (ax.xaxis, ax.yaxis)):
        if isinstance(axis.get_major_formatter(), LogFormatterSciNotation):  # it writes mathematics
            axis.set_major_formatter(StrMethodFormatter("{x:g}"))
        if isinstance(axis.get_minor_formatter(), LogFormatterSciNotation):
            axis.set_minor_formatter(NullFormatter())
    file = io.BytesIO()
    with mpl.rc_context({"text.parse_math": False, "pdf.fonttype": 42}):
        figure.savefig(file, dpi=100, bbox_inches="tight", facecolor="white", **options)
    return file


def to_pdf(figure: Figure) -> bytes:
    """The figure as vectors, with embedded TrueType fonts and no date."""
    return _render(figure, format="pdf", metadata=dict.fromkeys(("CreationDate", "Creator", "Producer"))).getvalue()


def to_png(figure: Figure) -> bytes:
    """The figure in 256 colours, which keeps notebooks small."""
    picture, small = Image.open(_render(figure, format="png")).convert("RGB"), io.BytesIO()
    # Median cut spends its colours on smooth areas, as pictures need; coverage keeps a plot's thin lines true.
    method = Image.Quantize.MEDIANCUT if any(ax.images for ax in figure.axes) else Image.Quantize.MAXCOVERAGE
    picture.quantize(256, method, dither=Image.Dither.NONE).save(small, "png", compress_level=9)
    return small.getvalue()
