import json

import numpy as np
import painted
import pytest
import zarr
from hypothesis import given
from hypothesis import strategies as st

from worldsim.exporters import export_dataset, import_dataset
from worldsim.exporters.selection import blend
from worldsim.recorders import WorldsimError
from worldsim.recorders.framing import Framing

ONE = {"top": (16, 16)}


def entries(export):
    return json.loads((export.path / "worldsim.json").read_bytes())["episodes"]


def seeds(*datasets, **options):
    return [entry["origin"]["seed"] for entry in entries(export_dataset(datasets, "hdf5", **options))]


def test_episodes_are_chosen_by_label_and_by_their_listed_numbers():
    dataset = painted.record("demos", [2] * 6, ONE)
    dataset.edit(dataset[2].id, removed=True)
    assert seeds(dataset, only_successful=True) == [0, 4]
    assert seeds(dataset, episodes="5, 1-3") == seeds(dataset, episodes=[1, 3, 5]) == [1, 3, 5]
    for options, message in (
        ({"episodes": "2"}, "removed, or not yet kept"),
        ({"episodes": "9"}, "no episode 9"),
        ({"episodes": "1,3", "only_successful": True}, "labelled a success"),
        ({"total": 6}, "needs 6 episodes of .*demos, which has 5"),
        ({"total": 0}, "at least 1"),
        ({"mix": [0.5, 0.5]}, "one share for each"),
        ({"mix": [float("nan")]}, "numbers of 0 or more"),
    ):
        with pytest.raises(WorldsimError, match=message):
            seeds(dataset, **options)


def test_a_mix_is_seeded_and_its_card_says_what_is_generated():
    real = painted.record("real", [2] * 6, ONE, kind="real")
    made = painted.record("made", [2] * 12, ONE, first=20)
    draw = seeds(real, made, mix=[0.3, 0.7], total=10)
    assert [seed < 20 for seed in draw] == [True] * 3 + [False] * 7 and len(set(draw)) == 10
    assert (
        draw == seeds(real, made, mix=[30, 70], total=10) != seeds(real, made, mix=[3, 7], total=10, seed=1)
    )
    assert len(seeds(real, made, mix=[1, 1])) == 12
    export = export_dataset([real, made], "lerobot", mix=[0.3, 0.7], total=10)
    assert [entry["origin"]["source"].split("/")[0] for entry in entries(export)] == ["real"] * 3 + [
        "made"
    ] * 7
    card = (export.path / "README.md").read_text(encoding="utf-8")
    assert "7 of the 10 episodes are generated" in card and "| 3–9 | **generated** by a learned" in card


@given(st.lists(st.floats(0.01, 1), min_size=1, max_size=5), st.integers(1, 200))
def test_a_draw_has_the_total_and_the_nearest_counts(mix, total):
    drawn = blend({index: list(range(200)) for index in range(len(mix))}, mix, total, 0)
    counts = np.array([len(set(episodes)) for episodes in drawn.values()])
    assert counts.sum() == total and np.abs(counts - np.array(mix) / sum(mix) * total).max() < 1


def test_real_episodes_are_brought_to_the_world():
    real = painted.record("real", [30], {"wrist": (8, 8), "high": (64, 64)}, rate=30, kind="real")
    made = painted.record("made", [5], {"top": (32, 32)}, first=1)
    with pytest.raises(WorldsimError, match=r"no camera 'top', only wrist, high.*--cameras WORLD=REAL"):
        export_dataset([real, made], "zarr")
    export = export_dataset([real, made], "zarr", framing=Framing.parse("top=high"))
    data, numbers = zarr.open_group(export.path)["data"], [*range(0, 30, 3), *range(1000, 1005)]
    assert data["img"].shape == (15, 32, 32, 3)
    assert [painted.shown(frame)[0] for frame in data["img"][:]] == data["action"][:, 0].tolist() == numbers
    assert export.notes[1:3] == (
        "  top: take camera high at 64×64; resize to 32×32 (OpenCV's INTER_AREA)",
        "  rate: 10 Hz",
    )
    card = export_dataset([real, made], "lerobot", framing=Framing.parse("top=high")).path / "README.md"
    assert "\n  - top: take camera high at 64×64; resize to 32×32" in card.read_text(encoding="utf-8")


def test_what_an_import_did_not_say_is_taken_from_the_world(tmp_path):
    made = painted.record("made", [5], ONE)
    bare = export_dataset(painted.record("other", [4], ONE, first=1), "zarr").path
    (bare / "worldsim.json").unlink()
    import_dataset(bare, "real", fps=10)
    motors = export_dataset("real", "lerobot").path
    (motors / "worldsim.json").unlink()
    (motors / "meta/info.json").write_text(
        (motors / "meta/info.json").read_text().replace("action_", "motor_")
    )
    import_dataset(motors, "motors")
    assert export_dataset(["real", "motors"], "zarr").episodes == 2
    export = export_dataset(["real", "motors", made], "lerobot")
    info = json.loads((export.path / "meta/info.json").read_text())
    assert (info["robot_type"], info["features"]["action"]["names"][0]) == ("arm", "joint0")


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ({"kind": "real", "action": 4}, r"action \[joint0 \(rad\).* against .*joint3"),
        ({"kind": "real", "state": 5}, "state .* against .*joint4.* `worldsim import --state`"),
        ({"kind": "real", "robot": "crane"}, "robot type 'arm' against 'crane'"),
        ({"kind": "real", "rate": 5}, "Cannot raise the rate from 5 Hz to 10 Hz"),
        ({"cameras": {"top": (8, 8)}}, "cameras .top 16×16. against .top 8×8."),
    ],
)
def test_specs_that_still_disagree_are_refused_with_the_difference(other, message):
    datasets = [painted.record("made", [2], ONE), painted.record("other", [2], **{"cameras": ONE, **other})]
    with pytest.raises(WorldsimError, match=message):
        export_dataset(datasets, "lerobot")
