from pathlib import Path

import numpy as np

from mmlib.cli.main import main
from mmlib.core.fingerprint import digest
from mmlib.core.store import Shelf, cached
from mmlib.datasets.sources import cached_path, sources


def test_clean_removes_only_what_mmlib_can_make_again(empty_cache, capsys):
    def files():
        return set(filter(Path.is_file, empty_cache.rglob("*")))

    assert main(["clean"]) == 0
    names = ["a.txt", "runs/demo/index.html", "features/mine.pickle", "examples/a/tags.csv", "downloads/2027/a.zip"]
    theirs, download = {empty_cache / name for name in names}, cached_path(sources()["corel5k/words"])
    for file in (*theirs, download, empty_cache / "examples" / digest(1) / "scene-001.png"):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    cached(np.ones, 250_000)
    Shelf("fits")[digest(1)] = 1

    assert main(["clean"]) == 0
    assert "Freed 2.0 MB in 3 files" in capsys.readouterr().out
    assert files() == {*theirs, download}
    assert main(["clean", "--downloads"]) == 0
    assert files() == theirs
