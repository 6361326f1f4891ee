"""mmlib beside the best other tool for the same job, with the quality that each reached."""

from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from benchmarks.harness import Row


def _quality(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def rows(*families: str) -> Iterator[Row]:
    found = sorted(path.stem.removeprefix("peers_") for path in Path(__file__).parent.glob("peers_*.py"))
    for family in families or found:
        for one in import_module(f"benchmarks.peers_{family}").comparisons():
            speed_up = one.theirs.seconds / one.ours.seconds
            met = speed_up >= one.target if one.target else one.ours.quality > one.theirs.quality
            yield {
                "Job": one.job,
                "Peer": one.peer,
                "Ours (s)": one.ours.seconds,
                "Peer (s)": one.theirs.seconds,
                "Speed-up": speed_up,
                "Target": (f"{one.target:.3g}" if one.target else "better quality") + ("" if met else " (missed)"),
                "MB, ours / peer": f"{one.ours.peak_mb:,.0f} / {one.theirs.peak_mb:,.0f}",
                "Quality, ours / peer": f"{one.quality}: {_quality(one.ours.quality)} / {_quality(one.theirs.quality)}",
            }
