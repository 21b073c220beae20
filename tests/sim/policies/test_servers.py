import socket
import subprocess
import sys

import numpy as np
import pytest
from policy_server import encoded, policy_server
from toy_worlds import WORLDS, Toy

from worldsim.recorders import Dataset, WorldsimError
from worldsim.sim.policies import PolicySource
from worldsim.sim.policies.checkpoint import fitted
from worldsim.sim.ranking.evaluate import evaluate_policies
from worldsim.sim.ranking.trials import read_trials
from worldsim.sim.rollout import record_rollouts

CHUNK = np.float32([[60, 50], [61, 50]])


def test_a_server_gets_what_our_openpi_kit_expects(monkeypatch):
    monkeypatch.setenv("OPENPI_API_KEY", "made-up")
    with policy_server(lambda seen, _: np.tile(seen["state"] + 0.125, (50, 1))) as server:
        source = PolicySource.of(f"{server.address}/?token=hush", execute=4)
        [episode] = Dataset(record_rollouts(Toy("aloha"), source, "served", 1, 8)[0])
    first, second = server.heard
    assert [*first] == ["images", "state", "prompt"] and first["prompt"] == "Move."
    assert all(np.array_equal(second["images"][name], episode.pixels(name)[4]) for name in ("top", "right"))
    assert episode.read("action")[:, 0].tolist() == [0.125] * 4 + [0.25] * 4
    assert server.headers[-1]["Authorization"] == "Api-Key made-up"
    assert episode.origin.driver == f"policy {server.address}/"


def test_each_way_that_a_server_fails_ends_one_episode_and_is_counted():
    failures = [
        (None, "stalled", "no answer in 1 s"),
        (CHUNK * np.nan, "NaN", "NaN"),
        (np.zeros((50, 7)), "wrong shape", "(50, 7)"),
        (encoded(action=CHUNK), "wrong shape", "no 'actions'"),
        ("Traceback (most recent call last):\n  ...\nKeyError: 'wrist'\n", "error", "KeyError: 'wrist'"),
        (b"\xc1", "error", "does not speak"),
        (np.zeros((2, 2), complex), "error", "complex128"),
        ("hang up", "unreachable", "closed the connection"),
    ]
    replies = [reply for failure, *_ in failures for reply in (CHUNK, failure)] + [CHUNK] * 2
    with policy_server(lambda _, number: replies[number]) as server:
        policies = {"served": PolicySource(policy=server.address, timeout=1), "local": lambda _: [95, 50]}
        page, results = evaluate_policies(Toy("plane"), policies, episodes=9, steps=4, videos=False)
    trials = read_trials(page.parent).arenas[0].trials
    for trial, (_, kind, cause) in zip(trials, failures, strict=False):
        assert (trial.steps, trial.success, trial.fault.kind) == (
            2,
            False,
            kind,
        ) and cause in trial.fault.reason
    assert (trials[8].steps, trials[8].fault) == (4, None)
    local, served = results.rankings[0].standings
    assert served.faults == {"stalled": 1, "NaN": 1, "wrong shape": 2, "error": 3, "unreachable": 1}
    assert (served.episodes, local.success.mean, local.faults) == (9, 1, {})
    assert len(Dataset(page.parent / "rollouts")) == 18


@pytest.mark.parametrize("listening, cause", [(False, "cannot be reached"), (True, "no answer in 0.2 s")])
def test_a_server_that_is_not_there_is_refused_at_once(home, listening, cause):
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if listening:
            port.listen()
        source = PolicySource.of(f"ws://127.0.0.1:{port.getsockname()[1]}", timeout=0.2)
        with pytest.raises(WorldsimError, match=cause):
            evaluate_policies(Toy("plane"), ["play", source])
    assert not home.exists()


def test_a_checkpoint_says_what_it_lacks(tmp_path):
    model = tmp_path / "run" / "checkpoints" / "last" / "pretrained_model"
    model.mkdir(parents=True)
    (model / "config.json").write_text("{}")
    with pytest.raises(WorldsimError, match="not a LeRobot checkpoint"):
        PolicySource.of(tmp_path / "run")
    (model / "model.safetensors").touch()
    for python, cause in ((None, "--policy-python"), ("absent/python", "no Python interpreter")):
        with pytest.raises(WorldsimError, match=cause):
            PolicySource.of(tmp_path / "run", python=python)
    source = PolicySource.of(f"act={tmp_path / 'run'}", python=sys.executable)
    with pytest.raises(WorldsimError, match="No module named 'lerobot'"):
        record_rollouts(Toy("plane"), source, "tries", 1, 1)
    _, results = evaluate_policies(Toy("plane"), [source, "play"], episodes=2, steps=2, videos=False)
    assert [standing.faults for standing in results.rankings[0].standings] == [{}, {"not opened": 2}]


def fit(world, cameras, any_cameras=False, action=None, **options):
    spec = WORLDS[world].spec
    wants = {"cameras": cameras, "any_cameras": any_cameras, "state": None, "action": action}
    keys, views = fitted(wants, spec, PolicySource(policy="act", **options))
    return {key: (name, views[name].new.shape[:2]) for key, name in keys.items() if name in views}


def test_a_checkpoints_cameras_are_paired_by_name_or_by_keys_and_resized():
    left, high = "observation.images.left", "observation.images.high"
    assert fit("plane", {"observation.image": [8, 8]}) == {"observation.image": ("top", (8, 8))}
    both = {left: [32, 32], high: [4, 4]}
    assert fit("aloha", both, keys={high: "top"}) == {left: ("left", (32, 32)), high: ("top", (4, 4))}
    assert fit("aloha", both, any_cameras=True) == {left: ("left", (16, 16))}
    assert fit("plane", {left: [4, 8]}, crop=("0,0,16,8",)) == {left: ("top", (4, 8))}
    for world, cameras, options, cause in (
        ("aloha", both, {}, f"--keys {high}=top"),
        ("plane", {left: [4, 8]}, {}, "--crop or --size"),
        ("plane", {left: [8, 8]}, {"action": 14}, "action has size 14"),
        ("plane", {left: [8, 8]}, {"keys": {"image": "top"}}, "--keys names 'image'"),
    ):
        with pytest.raises(WorldsimError, match=cause):
            fit(world, cameras, **options)


def test_a_checkpoints_server_ends_when_its_parent_does():
    program = (
        "import time; from worldsim.sim.policies import lerobot_server as server\n"
        "server.Served = lambda *order: time.sleep(600)\n"
        "server.main()"
    )
    order = b'{"lent": {}, "folder": "", "execute": null}\n'
    subprocess.run([sys.executable, "-c", program], input=order, check=True, timeout=300)
