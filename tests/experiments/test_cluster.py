"""A real scheduler and two worker processes, all on loopback."""

import os
import socket
from collections import namedtuple

import numpy as np
import psutil
import pytest

import mmlib
from mmlib.cli.main import main
from mmlib.core.errors import ParameterError
from mmlib.experiments import cluster as clusters
from mmlib.experiments.grid import combinations, run_grid

distributed = pytest.importorskip("distributed")


@pytest.fixture
def cluster(monkeypatch, tmp_path):
    monkeypatch.setenv("MMLIB_CACHE", str(tmp_path / "workers"))
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1, "silence_logs": 50}
    with distributed.LocalCluster(n_workers=2, **options) as local:
        yield local
        clusters.connect(local.scheduler_address).client.close()
    clusters.connect.cache_clear()


def test_results_equal_local_ones_though_a_worker_dies(cluster, rng, tmp_path, monkeypatch):
    def task(X, marker, gamma):
        import os
        from pathlib import Path

        if gamma == 3 and Path(marker).exists():
            Path(marker).unlink()
            os._exit(1)
        return mmlib.KernelMap(n_components=5, n_landmarks=50, gamma=gamma).fit_transform(X)

    marker, address = tmp_path / "die", cluster.scheduler_address
    shared, cases = {"X": rng.random((300, 20)), "marker": str(marker)}, combinations(gamma=range(1, 9))
    monkeypatch.setenv("MMLIB_CACHE", str(tmp_path / "local"))
    local = run_grid(task, cases, shared, jobs=1)

    monkeypatch.setenv("MMLIB_CACHE", str(tmp_path / "remote"))
    client, sent = clusters.connect(address).client, []
    scatter = client.scatter
    monkeypatch.setattr(client, "scatter", lambda data, **options: sent.append(data) or scatter(data, **options))
    marker.touch()
    remote = [run_grid(task, [case], shared, scheduler=address)[0] for case in cases[:2]]
    assert len(sent) == 1  # X; the marker is small
    remote += run_grid(task, cases[2:], shared, scheduler=address)
    np.testing.assert_array_equal(remote, local)
    assert not marker.exists()
    assert not (tmp_path / "workers").exists()


def test_data_that_dies_with_every_worker_is_sent_again(cluster, rng, tmp_path):
    def task(X, marker, power):
        import os
        from pathlib import Path

        if power == 3 and Path(marker).exists():
            workers = Path(marker).read_text().split()
            Path(marker).unlink()
            for pid in sorted(map(int, workers), key=lambda pid: pid == os.getpid()):
                psutil.Process(pid).kill()
        return X**power

    X, marker, address = rng.random(5000), tmp_path / "die", cluster.scheduler_address
    marker.write_text(" ".join(map(str, clusters.connect(address).client.run(os.getpid).values())))
    found = run_grid(task, combinations(power=range(6)), {"X": X, "marker": str(marker)}, scheduler=address)
    np.testing.assert_array_equal(found, [X**power for power in range(6)])
    assert not marker.exists()


def test_named_tuples_keep_their_type_both_ways(cluster):
    def task(plan, listed):
        return {method: listed[0].model + method.weighting for method in plan}

    method = namedtuple("Method", ["model", "weighting"])("TMC", "wide")
    (found,) = run_grid(task, [{"listed": [method]}], {"plan": {method: 1}}, scheduler=cluster.scheduler_address)
    assert [(key.weighting, value) for key, value in found.items()] == [("wide", "TMCwide")]


def test_workers_are_refused_for_what_a_task_uses_and_for_nothing_else(cluster):
    def pretend(**versions):
        from mmlib.core import fingerprint

        read = fingerprint._read
        fingerprint._read = lambda module: (versions[module], frozenset()) if module in versions else read(module)

    def run(task):
        return run_grid(task, [{"x": 2}], scheduler=cluster.scheduler_address)

    client = clusters.connect(cluster.scheduler_address).client
    client.run(pretend, torch="", seaborn="seaborn 0.1", **{"mmlib.models.nearest.jec": "edited"})
    assert run(eval("lambda x: int(np.square(x))", {"np": np})) == [4]
    with pytest.raises(
        ParameterError, match=r"has another mmlib.models.nearest.jec, seaborn 0.1 in place of [^,]+ Restart"
    ):
        run(eval("lambda x: mmlib.JEC(x)", {"mmlib": mmlib}))


def test_an_unreachable_scheduler_is_refused_before_any_work(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(clusters, "CONNECT_SECONDS", 0.5)
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{own.getsockname()[1]}"
        assert main(["run", "--scheduler", address, "--out", str(tmp_path / "run")]) == 2
    assert f"Could not reach a Dask scheduler at {address}" in capsys.readouterr().err
    assert not (tmp_path / "run").exists()
