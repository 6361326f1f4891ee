"""The command, papermill and nbval, on a small book made for the purpose."""

import os
import re
import shutil
import subprocess
import sys
import time
from urllib.parse import unquote

import nbformat
import numpy as np
import papermill
import psutil
import pytest
from bs4 import BeautifulSoup
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_raw_cell

from mmlib.cli import notebooks, publish
from mmlib.cli.main import main
from mmlib.core.locations import BOOK

TABLE = "figures/02_toy/table_2_1.csv"
CELLS = [
    'data = "benchmarks"\nout = ""\nseeds = 1\njobs = -1\nscheduler = ""',
    "import time\nimport pandas as pd\nfrom mmlib.experiments.chapter import Chapter\n"
    'book = Chapter("02_toy", data=data, out=out, seeds=seeds, jobs=jobs, scheduler=scheduler)',
    'table = book.table("table_2_1", pd.DataFrame({"F1": [30.25 + seeds]}), "Toy", decimals=2, tolerance=0.1)',
    'assert seeds != 13, "unlucky"\ntime.sleep(60 * (seeds == 60))',
]


@pytest.fixture
def book(tmp_path, monkeypatch):
    cells = [new_markdown_cell("# 2. Toy &lt;chapter&gt;\n\n$$x^2$$"), *map(new_code_cell, CELLS)]
    cells[1].metadata.tags = ["parameters"]
    (tmp_path / "notebooks").mkdir()
    nbformat.write(
        new_notebook(cells=cells, metadata={"kernelspec": notebooks.KERNEL}), tmp_path / "notebooks/02_toy.ipynb"
    )
    monkeypatch.setattr(notebooks, "BOOK", tmp_path)
    monkeypatch.setattr(publish, "BOOK", tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and "failed" not in path.name}


def test_a_failed_run_leaves_earlier_outputs_whole(book, capsys):
    out = book / "runs/demo"
    assert main(["run", "toy"]) == 0
    assert (out / "figures/02_toy/table_2_1.csv").read_text() == "F1\n31.25\n"
    assert 'href="02_toy.html">2. Toy &lt;chapter&gt;</a>' in (out / "index.html").read_text()
    page = BeautifulSoup((out / "02_toy.html").read_bytes(), "html.parser")
    assert "31.25" in page.text and 'data = "demo"' in page.text and "benchmarks" not in page.select_one(".cell").text
    before = contents(out)

    assert main(["run", "2", "-p", "seeds", "13"]) == 1
    assert "02_toy failed in cell 4 (assert seeds" in capsys.readouterr().err
    assert contents(out) == before

    assert main(["run", "2", "-p", "seeds", "2", "--no-pages"]) == 0
    assert not (out / "02_toy.html").exists()  # it would show the earlier results


# Interrupts itself, as Ctrl-C does on any system, when its standard input closes.
COMMAND = """
import _thread, pathlib, signal, sys, threading
from mmlib.cli import main, notebooks
notebooks.BOOK = pathlib.Path.cwd()
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs inherit "ignore"
threading.Thread(target=lambda: (sys.stdin.read(), _thread.interrupt_main()), daemon=True).start()
sys.exit(main.main(["run", "-p", "seeds", "60", "--no-pages", *sys.argv[1:]]))
"""


def start_slow_run(out, *arguments, kernels=1):
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    process = subprocess.Popen([sys.executable, "-c", COMMAND, *arguments], **pipes)
    while len(list(out.glob(".running-*/figures/02_toy/table_2_1.csv"))) < kernels:
        assert process.poll() is None
        time.sleep(0.1)
    return process


@pytest.mark.parametrize("arguments", [["2"], ["2", "a.ipynb", "b.ipynb", "--jobs", "2"]])
def test_an_interrupt_prints_one_line_and_leaves_earlier_outputs_whole(book, arguments):
    out = book / "runs/demo"
    for name in ("a.ipynb", "b.ipynb"):
        shutil.copy("notebooks/02_toy.ipynb", name)
    assert main(["run", "--no-pages"]) == 0
    before = contents(out)
    process = start_slow_run(out, *arguments, kernels=min(len(arguments), 2))
    children = psutil.Process(process.pid).children(recursive=True)
    kernels = [child for child in children if "ipykernel_launcher" in child.cmdline()]
    message = notebooks.without_bars(process.communicate(timeout=30)[1].decode()).strip()
    assert "\n" not in message, message
    assert process.returncode == 130 and message.startswith("mmlib: interrupted")
    assert contents(out) == before and not list(out.rglob("*.failed.ipynb"))
    assert kernels and not any(kernel.is_running() for kernel in kernels)


def test_a_later_run_removes_the_draft_of_a_killed_run_only(book):
    out = book / "runs/demo"
    with start_slow_run(out) as process:
        (draft,) = out.glob(".running-*/")
        assert main(["run", "--no-pages"]) == 0 and (draft / "figures/02_toy/table_2_1.csv").exists()
        process.kill()
    assert main(["run", "--no-pages"]) == 0 and not list(out.glob(".running-*"))


def test_a_dead_kernel_is_reported_with_its_cell(book, capsys):
    nbformat.write(new_notebook(cells=[new_code_cell("1"), new_code_cell("import os; os._exit(1)")]), "dies.ipynb")
    assert main(["run", "dies.ipynb"]) == 1
    assert "dies failed in cell 2 (import os; os._exit(1)): the kernel died" in capsys.readouterr().err
    assert (book / "runs/demo/own/dies/dies.failed.ipynb").exists()


@pytest.mark.parametrize("name", ["02_toy", "my {copy} #2"])
def test_a_readers_copy_runs_beside_its_original(book, monkeypatch, name):
    copy, out = book / "my {work}" / f"{name}.ipynb", book / "out {0}"
    copy.parent.mkdir()
    (copy.parent / "helper.py").write_text("GAIN = 10")
    notebook = nbformat.read("notebooks/02_toy.ipynb", 4)
    notebook.metadata.kernelspec.name = "a-kernel-of-theirs"
    notebook.cells[3:3] = [
        new_raw_cell("a note"),
        new_code_cell("from helper import GAIN\nseeds += GAIN"),
        new_code_cell("from mmlib.core.store import cached\ncached(abs, -1)"),
    ]
    nbformat.write(notebook, copy)
    before = copy.read_bytes()
    monkeypatch.setenv("MMLIB_CACHE", "cache")
    assert main(["run", "2", str(copy), "--out", str(out)]) == 0
    assert (out / "figures/02_toy/table_2_1.csv").read_text() == "F1\n31.25\n"
    assert (out / "own" / name / "figures/02_toy/table_2_1.csv").read_text() == "F1\n41.25\n"
    assert copy.read_bytes() == before and (book / "cache/features").is_dir()
    for page, target in ((out / "index.html", f"own/{name}/{name}.html"), (out / "own" / name / f"{name}.html", TABLE)):
        assert target in {unquote(link) for link in re.findall('href="([^"#]*)"', page.read_text())}
        assert (page.parent / target).exists()

    executed = out / "own" / name / f"{name}.ipynb"
    assert main(["run", str(executed), "--out", str(out)]) == 2


def test_a_readers_notebook_is_never_overwritten(book, capsys):
    for folder in ("a", "b"):
        (book / folder).mkdir()
        shutil.copy("notebooks/02_toy.ipynb", folder)
    assert main(["run", "2", "--out", "a"]) == 2
    assert "would overwrite your notebook" in capsys.readouterr().err
    assert main(["run", "a/02_toy.ipynb", "b/02_toy.ipynb"]) == 2
    assert "Two notebooks are named 02_toy" in capsys.readouterr().err
    with pytest.raises(SystemExit):
        publish.publish(["a/02_toy.ipynb"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-p", "sedes", "2"], "Unknown parameter sedes. The valid names are data, out, seeds, jobs, scheduler."),
        (["-p", "seeds", "many"], "seeds must be a positive whole number"),
        (["9"], "There are 02_toy"),
        (["--data", "corel"], "neither a data set"),
        (["--data", "notebooks"], "has no tags.csv and no feature file"),
        (["--data", "damaged.npz"], "Cannot read damaged.npz"),
        (["damaged.npz"], "Cannot read damaged.npz"),
        (["--out", str(BOOK)], "holds the book itself"),
    ],
)
def test_bad_arguments_are_refused_before_any_work(book, capsys, arguments, message):
    (book / "damaged.npz").write_text("no archive")
    assert main(["run", *arguments]) == 2
    assert message in capsys.readouterr().err
    assert not (book / "runs").exists()


def test_other_data_of_the_same_name_does_not_replace_a_run(book, capsys, tagged):
    for year in ("2023", "2024"):
        (book / year / "photos").mkdir(parents=True)
        np.savez(book / year / "photos/a.npz", X=tagged[0], Y=tagged[1])
    assert main(["run", "--data", "2023/photos", "--no-pages"]) == 0
    assert main(["run", "--data", "2024/photos"]) == 2
    assert "holds results on" in capsys.readouterr().err


def test_the_book_is_published_with_default_parameters_only(book):
    with pytest.raises(SystemExit):
        publish.publish(["-p", "photos", "True"])
    assert not (book / "figures").exists()


def test_the_book_keeps_no_record_of_one_run(book):
    assert publish.publish([]) == 0
    assert (book / "figures/02_toy/table_2_1.csv").exists() and not (book / "figures/02_toy/run.csv").exists()


def test_plain_papermill_refuses_an_unknown_parameter(book):
    with pytest.raises(papermill.PapermillExecutionError, match="Unknown parameter sedes"):
        papermill.execute_notebook(
            "notebooks/02_toy.ipynb", "out.ipynb", {"sedes": 2, "out": str(book)}, progress_bar=False
        )
    assert not (book / "figures").exists()


def test_changing_one_stored_number_makes_nbval_fail(book):
    assert publish.publish([]) == 0
    notebook, table = book / "notebooks/02_toy.ipynb", book / "figures/02_toy/table_2_1.csv"
    assert "papermill" not in notebook.read_text() and str(book) not in notebook.read_text()
    shutil.copy(BOOK / "notebooks/conftest.py", book / "notebooks")

    def passes_with(number, *files):
        originals = {file: file.read_text() for file in files}
        for file, text in originals.items():
            file.write_text(text.replace("31.25", number))
        command = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", "notebooks"]
        result = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"PYTEST_ADDOPTS": ""})
        for file, text in originals.items():
            file.write_text(text)
        assert " passed" in result.stdout
        return result.returncode == 0

    assert passes_with("31.26", notebook, table)  # as if another processor had produced the book
    assert not passes_with("31.26", notebook)
    assert not passes_with("31.26", table)
    assert not passes_with("32.25", notebook, table)
