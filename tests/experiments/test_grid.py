import os
import subprocess
import sys

import numpy as np
import pytest
from sklearn.base import clone

import mmlib
from mmlib.core.fingerprint import digest
from mmlib.core.metrics import annotation_scores
from mmlib.core.store import Shelf
from mmlib.experiments.grid import combinations, run_grid
from mmlib.experiments.selection import best, candidates, cases
from mmlib.experiments.validation import validation_split

pytestmark = pytest.mark.usefixtures("empty_cache")


def logged_task():
    def task(log, stop, number, offset):
        from pathlib import Path

        if number == 2 and Path(stop).exists():
            raise KeyboardInterrupt
        with Path(log).open("a") as file:
            file.write(str(number))
        return number + offset.sum()

    return task


def test_an_interrupted_grid_resumes_and_new_data_is_refitted(tmp_path):
    log, stop, cases = tmp_path / "log", tmp_path / "stop", combinations(number=range(4))
    shared = {"log": str(log), "stop": str(stop), "offset": np.zeros(3)}
    stop.touch()
    with pytest.raises(KeyboardInterrupt):
        run_grid(logged_task(), cases, shared, jobs=1)
    stop.unlink()
    assert run_grid(logged_task(), cases, shared, jobs=1) == [0, 1, 2, 3]
    assert log.read_text() == "0123"
    shared["offset"][1] = 10
    assert run_grid(logged_task(), cases, shared, jobs=1) == [10, 11, 12, 13]


def test_results_do_not_depend_on_jobs(rng, tmp_path, monkeypatch):
    def task(X, gamma):
        return mmlib.KernelMap(n_components=20, n_landmarks=200, gamma=gamma).fit_transform(X)

    X, results = rng.random((700, 400)), []
    for jobs in (1, 2):
        monkeypatch.setenv("MMLIB_CACHE", str(tmp_path / str(jobs)))
        results.append(run_grid(task, combinations(gamma=[0.5, 1, 2]), {"X": X}, jobs=jobs))
    np.testing.assert_array_equal(*results)


def test_a_change_to_imported_code_refits_and_a_comment_does_not(tmp_path):
    (tmp_path / "job.py").write_text("from helper import scale\ndef task(x):\n    print('fit')\n    return scale(x)\n")
    script = "import job\nfrom mmlib.experiments.grid import run_grid\nprint(run_grid(job.task, [{'x': 2}], jobs=1))"

    def run(helper):
        (tmp_path / "helper.py").write_text(helper)
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
        return subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment, text=True).split()

    assert run("def scale(x):\n    return 3 * x\n") == ["fit", "[6]"]
    assert run("def scale(x):\n    'Triple.'\n    return 3 * x  # thrice\n") == ["[6]"]
    assert run("def scale(x):\n    return 4 * x\n") == ["fit", "[8]"]


def test_code_edited_after_it_was_loaded_is_not_cached_as_the_new_code(tmp_path):
    (tmp_path / "job.py").write_text("def task(x):\n    return 3 * x\n")
    start = "import job, mmlib.experiments.grid as grid;"

    def run(script):
        command = [sys.executable, "-B", "-c", script + "print(grid.run_grid(job.task, [{'x': 2}], jobs=1))"]
        return subprocess.check_output(command, cwd=tmp_path, text=True).strip()

    edit = "import pathlib; file = pathlib.Path('job.py'); file.write_text(file.read_text().replace('3', '4'));"
    assert run(start + edit) == "[6]"
    assert run(start) == "[8]"


def test_keys_follow_values_and_not_identity():
    ones = np.ones(3)
    assert digest([ones, ones, {"a", "b"}]) == digest([ones, ones.copy(), {"b", "a"}])
    values = [ones, ones.astype("f4"), ones[None], 1, 1.0, mmlib.NeighbourVote(3), mmlib.NeighbourVote(4)]
    values += [lambda x: x + 1, lambda x: x + 2]
    assert len(set(map(digest, values))) == len(values)


def test_a_damaged_entry_counts_as_missing():
    shelf = Shelf("fits")
    shelf["key"] = list(range(100))
    (file,) = shelf.folder.iterdir()
    file.write_bytes(file.read_bytes()[:20])
    with pytest.raises(KeyError):
        shelf["key"]


def test_settings_are_chosen_on_held_out_rows(tagged):
    fit, held = validation_split(90, 0.3)
    assert len(held) == 27 and sorted([*fit, *held]) == list(range(90))
    (X, Y), (fit, held) = tagged, validation_split(len(tagged[0]))
    runs = cases({"vote": candidates(mmlib.NeighbourVote(), n_neighbours=[1, 8])})
    predictions = [clone(model).fit(X[fit], Y[fit]).predict(X[held]) for model in runs["model"]]
    (chosen,) = best(runs.assign(score=[annotation_scores(Y[held], one)["f1_per_image"] for one in predictions]))[
        "model"
    ]
    assert chosen.n_neighbours == 8  # on the fitting rows themselves, one neighbour would be perfect
