"""``python -m mmlib.cli.publish``: the one program that rewrites ``notebooks/`` and ``figures/``."""

import argparse
import os
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import nbformat

from mmlib.cli.main import main
from mmlib.cli.notebooks import CONCLUSION, drop_run_details, find
from mmlib.core.errors import ParameterError
from mmlib.core.locations import BOOK
from mmlib.core.store import replacing
from mmlib.experiments.chapter import PUBLISHING


def _publish(path: Path, flags: Sequence[str]) -> int:
    before = path.read_bytes()
    with tempfile.TemporaryDirectory() as folder:
        if status := main(["run", path.stem, *flags, "--data", "benchmarks", "--out", folder, "--no-pages"]):
            return status
        if path.read_bytes() != before:
            print(f"{path.name} was edited during its run, and is left as it is. Run it again.", file=sys.stderr)
            return 1
        notebook = nbformat.read(Path(folder, path.name), 4)
        drop_run_details(notebook)
        with replacing(path) as draft:
            nbformat.write(notebook, draft)
        shutil.rmtree(BOOK / "figures" / path.stem, ignore_errors=True)
        one_run = shutil.ignore_patterns("run.csv")  # this run's parameters and library versions
        shutil.copytree(Path(folder, "figures", path.stem), BOOK / "figures" / path.stem, ignore=one_run)
    return 0


def publish(arguments: Sequence[str]) -> int:
    """Run notebooks on the benchmarks and copy them into the book, stopping at the first failure.

    It takes no notebook parameters: the book shows the defaults, and never the benchmarks' photographs.
    """
    parser = argparse.ArgumentParser("python -m mmlib.cli.publish")
    parser.add_argument("notebooks", nargs="*", metavar="NOTEBOOK")
    parser.add_argument("--jobs", default="-1")
    parser.add_argument("--scheduler", default="")
    options = parser.parse_args(arguments)
    try:
        paths = find(options.notebooks)
    except ParameterError as error:
        parser.error(str(error))
    if strangers := set(paths) - set(find([])):
        parser.error(f"{min(strangers)} is not one of the book's notebooks.")
    for path in sorted(paths, key=lambda path: path.stem == CONCLUSION):
        if status := _publish(path, ["--jobs", options.jobs, "--scheduler", options.scheduler]):
            return status
    return 0


if __name__ == "__main__":
    os.environ[PUBLISHING] = "1"  # the kernels inherit it
    raise SystemExit(publish(sys.argv[1:]))
