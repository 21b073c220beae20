"""Ray on loopback. Each cluster takes seconds to start, so a test checks several things on one."""

import gc
import socket
import sys
from pathlib import Path

import psutil
import pytest
from ray.cluster_utils import Cluster

from worldsim.recorders import Dataset, WorldsimError
from worldsim.sim import make_env
from worldsim.sim.policies import PolicySource
from worldsim.sim.ranking.evaluate import evaluate_policies
from worldsim.sim.rollout import Workers, record_rollouts
from worldsim.sim.rollout.cluster import connected, on_loopback

HERE = str(Path(__file__).parents[1])  # where the workers find the sample policies


@pytest.fixture(autouse=True)
def token(monkeypatch):
    """Or Ray would write one of its own in the user's home."""
    monkeypatch.setenv("RAY_AUTH_TOKEN", "made-up-for-these-tests")


@pytest.fixture(autouse=True)
def nothing_of_ray_is_left():
    """A later test forks, and a child that frees one of Ray's clients crashes."""
    yield
    gc.collect()


def policy(name, **arguments):
    return PolicySource(policy=f"sample_policies:{name}", name="tested", arguments=arguments, folder=HERE)


def contents(dataset):
    columns = ("action", "state", "score", "alarm")
    return [
        (e.origin, e.success, e.pixels().tobytes(), *(e.read(column).tobytes() for column in columns))
        for e in Dataset(dataset).all_episodes
    ]


def test_workers_on_this_machine_give_the_same_dataset_though_two_are_killed(tmp_path):
    world, marks, addresses = make_env("pusht"), [tmp_path / "first", tmp_path / "second"], set()
    faults = {}

    def look(stage, done):
        if done == 1:
            listening = [c for c in psutil.net_connections("tcp") if c.status == psutil.CONN_LISTEN]
            ours = {process.pid for process in (psutil.Process(), *psutil.Process().children(recursive=True))}
            addresses.update(c.laddr.ip.removeprefix("::ffff:") for c in listening if c.pid in ours)

    record_rollouts(world, policy("wandering"), "alone", 9, 20)
    doomed = policy("Doomed", marks=list(map(str, marks)))
    with connected(Workers(2)) as workers:
        record_rollouts(world, doomed, "shared", 9, 20, progress=look, workers=workers)
        record_rollouts(world, policy("Doomed"), "none", 1, 20, workers=workers, on_fault=faults.__setitem__)
    assert faults[0].kind == "died" and not contents("none")
    assert all(mark.exists() for mark in marks)
    assert contents("shared") == contents("alone") and len(contents("alone")) == 9
    assert addresses == {"127.0.0.1"}


def test_a_cluster_gives_the_same_evaluation_though_it_loses_a_machine():
    def lose_a_machine(stage, done):
        if done > 0.2 and len(cluster.worker_nodes) == 2:
            cluster.remove_node(machines[0], allow_graceful=False)

    policies = {"wandering": policy("wandering"), "striding": policy("Striding", spread=9), "play": "play"}
    options = {"episodes": 5, "steps": 20, "videos": False}
    alone = evaluate_policies("pusht", policies, **options)
    with on_loopback():
        quick = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 500}
        head = {"num_cpus": 0, "include_dashboard": False, "_system_config": quick}
        cluster = Cluster(True, head_node_args=head, shutdown_at_exit=False)  # its hook would keep it alive
        try:
            machines = [cluster.add_node(num_cpus=1) for _ in range(2)]
            workers = Workers(address=cluster.address)
            shared = evaluate_policies("pusht", policies, workers=workers, progress=lose_a_machine, **options)
            assert len(cluster.worker_nodes) == 1
        finally:
            cluster.shutdown()
    assert shared.results == alone.results
    assert contents(shared.page.parent / "rollouts") == contents(alone.page.parent / "rollouts")


def test_what_stops_the_workers_is_said_before_anything_is_written(home, monkeypatch):
    world = make_env("pusht")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for steps, workers, cause in (
            (9, Workers(address=f"127.0.0.1:{closed.getsockname()[1]}"), "Cannot join the Ray cluster"),
            (9, Workers(address="127.0.0.1"), "HOST:PORT"),
            (10**6, Workers(2), "fewer --steps"),
        ):
            with pytest.raises(WorldsimError, match=cause):
                record_rollouts(world, "play", "d", 1, steps, workers=workers)
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(WorldsimError, match=r'pip install "worldsim\[ray\]"'):
        record_rollouts(world, "play", "d", 1, 9, workers=Workers(2))
    assert not home.exists()
