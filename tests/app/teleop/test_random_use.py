from contextlib import closing

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from toy_worlds import Gadget, Operator, assert_replays

from worldsim.app.devices.device import Reading
from worldsim.app.teleop import run
from worldsim.recorders import Dataset

KEYS = {"record": "Space", "save": "Enter", "discard": "Esc", "reset": "R", "pause": "P", "retry": "T"}
OTHERS = ("record", "record", "drive", "drive", "rewind", "plug", "unplug", "picture", "disk", "away")
MOVES = st.tuples(st.sampled_from([*KEYS, *OTHERS]), st.integers(0, 20))


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(MOVES, min_size=20, max_size=60), st.sampled_from([0, 0.5, 0.9]), st.booleans(), st.booleans()
)
def test_no_sequence_of_commands_spoils_an_episode(tmp_path_factory, moves, delay, forgetful, hands_free):
    """The toy's picture depends on its start and on every action since, so any join or slip shows."""
    folder = tmp_path_factory.mktemp("takes")
    operator, pad = Operator("plane", folder, delay=delay, seed=len(moves)), Gadget()
    session, saves = operator.session, []
    session.preferences.change(record_on_move=hands_free, save_on_success=hands_free)
    save = session.shelf.save
    session.shelf.save = lambda success: (saves.append(len(session.take)), save(success))
    with closing(session), pytest.MonkeyPatch.context() as patch:
        patch.setattr(run, "PICTURE_BYTES", 1 if forgetful else run.PICTURE_BYTES)
        for move, ticks in moves:
            key = KEYS.get(move) or {"drive": "WASD"[ticks % 4], "rewind": "Backspace"}.get(move)
            if key:
                operator.keyboard.press(key)
            elif move == "plug":
                session.inputs.plug(pad := Gadget(axes={"x": 0.3, "y": 0.2}))
            elif move == "unplug":
                pad.reading = Reading(health="lost")
            elif move == "away":
                session.look_away()
            elif move == "picture":
                picture = np.full((16, 16, 3), ticks % 3, np.uint8)  # the world refuses a black one
                session.reset(observation={"pixels": picture, "agent_pos": np.float32([10 + 4 * ticks, 60])})
            if move == "disk" or ticks % 3:
                operator.settle()
            operator.wait(ticks / 50)
            if key:
                operator.keyboard.release(key)
        operator.settle()
        counted = session.shelf.count
    dataset = Dataset(folder) if any(folder.iterdir()) else None
    episodes = dataset.all_episodes if dataset is not None else []
    assert counted == len(dataset or ())
    assert [len(episode) for episode in episodes if not episode.recovered] == saves
    for episode in episodes:
        assert_replays(episode)
