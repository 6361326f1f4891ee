"""The wheel carries the book, so the command works away from the checkout."""

import os
import subprocess
import sys
import zipfile

from hatchling.builders.wheel import WheelBuilder

from mmlib.core.locations import BOOK


def test_an_unpacked_wheel_runs_a_notebook_from_an_empty_folder(tmp_path):
    (wheel,) = WheelBuilder(str(BOOK)).build(directory=str(tmp_path), versions=["standard"])
    site, empty = tmp_path / "site", tmp_path / "empty"
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)
    empty.mkdir()

    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(site)}
        return subprocess.check_output([sys.executable, *arguments], cwd=empty, env=environment, text=True)

    assert python("-c", "from mmlib.core.locations import BOOK; print(BOOK)").strip() == str(site / "mmlib/book")
    assert len(list(site.glob("mmlib/book/notebooks/*.ipynb"))) == len(list(BOOK.glob("notebooks/*.ipynb")))
    python("-m", "mmlib", "run", "overview", "--jobs", "2")
    assert (empty / "runs/demo/figures/01_overview/patches.png").exists()
    assert "01_overview.html" in (empty / "runs/demo/index.html").read_text(encoding="utf-8")
