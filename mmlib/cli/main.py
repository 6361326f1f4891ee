"""The command line: ``mmlib run``, ``mmlib book``, ``mmlib fetch`` and ``mmlib clean``."""

import argparse
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

from mmlib.core.errors import DataError, ParameterError


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("mmlib", description="The executable book of image annotation.")
    commands = parser.add_subparsers(dest="command", required=True)
    run = commands.add_parser("run", help="execute notebooks, and write their figures and pages")
    run.add_argument("notebooks", nargs="*", metavar="NOTEBOOK", help="a number, a name or a path (default: all)")
    run.add_argument("--data", help="demo (the default), benchmarks, a data set's name, or a path")
    run.add_argument("--out", metavar="DIR", help="where to write (default: runs/<data>)")
    run.add_argument(
        "-p",
        nargs=2,
        action="append",
        default=[],
        dest="parameters",
        metavar=("NAME", "VALUE"),
        help="set a parameter",
    )
    run.add_argument("--jobs", metavar="N", help="processes to use (default: one per core)")
    run.add_argument("--scheduler", metavar="ADDRESS", help="send the grids to this Dask scheduler")
    run.add_argument("--no-pages", dest="pages", action="store_false", help="write no HTML pages, as in a batch")
    book = commands.add_parser("book", help="build the committed book as a web site, without running anything")
    book.add_argument("--out", metavar="DIR", default="runs/book", help="where to write (default: runs/book)")
    fetch = commands.add_parser("fetch", help="download data sets into the cache")
    fetch.add_argument("names", nargs="*", metavar="NAME", help="a data set (default: all)")
    clean = commands.add_parser("clean", help="remove the cached fits and features")
    clean.add_argument("--downloads", action="store_true", help="remove the downloaded data sets too")
    return parser


def _fetch(names: Sequence[str]) -> int:
    from mmlib.datasets.sources import fetch, sources

    known = list(dict.fromkeys(file.partition("/")[0] for file in sources()))
    if unknown := [name for name in names if name not in known]:
        raise DataError(f"Nothing to fetch for {', '.join(unknown)}. The data sets are {', '.join(known)}.")
    for name in names or known:
        files = fetch(name)
        print(f"{name}: {len(files)} files, {sum(file.stat().st_size for file in files) / 1e6:.1f} MB")
    return 0


def main(arguments: Sequence[str] | None = None) -> int:
    """Exit status: 0 on success, 1 if a notebook failed, 2 for bad arguments or data, 130 if interrupted."""
    options = _parser().parse_args(arguments)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        if options.command == "fetch":
            return _fetch(options.names)
        if options.command == "clean":
            from mmlib.cli.clean import clean

            return clean(options.downloads)
        if options.command == "book":
            from mmlib.site.build import build_book

            print(f"Start reading at {build_book(Path(options.out).expanduser().resolve())}")
            return 0
        from mmlib.cli.run import run

        flags = {name: getattr(options, name) for name in ("data", "out", "jobs", "scheduler")}
        given = dict(options.parameters) | {name: value for name, value in flags.items() if value is not None}
        return run(options.notebooks, given, options.pages)
    except (DataError, ParameterError, OSError) as error:
        print(f"mmlib: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print(
            "\nmmlib: interrupted. Earlier outputs are untouched, and finished fits are cached.",
            file=sys.stderr,
        )
        return 130
