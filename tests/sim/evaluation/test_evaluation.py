"""Worlds with known faults get the figures that those faults should give."""

import json
import shutil
import sys
import tracemalloc

import av
import numpy as np
import pytest
from toy_worlds import Toy, dimensions

from worldsim.app.cli import main
from worldsim.recorders import Dataset, WorldsimError
from worldsim.recorders.console import no_progress
from worldsim.recorders.framing import Framing
from worldsim.sim import make_env
from worldsim.sim.catalogue import shipped_worlds
from worldsim.sim.evaluation.evaluate import evaluate_world
from worldsim.sim.evaluation.footage import Footage
from worldsim.sim.evaluation.results import Tally
from worldsim.sim.evaluation.trial import Trial
from worldsim.sim.learned.folder import read_config
from worldsim.sim.rollout import record_rollouts


def figures(world, path, steps=192, cameras=None, only=None, most=None, seed=0):
    footage = Footage(Dataset(path), world.data_spec, Framing.parse(cameras))
    return Trial(world, footage, footage.choose(only, most), steps, seed).run(no_progress)


@pytest.fixture
def worldsim(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["worldsim", "eval-world", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, capsys.readouterr().out

    return run


def test_a_true_world_is_perfect_at_every_step(square, record):
    results = figures(square(), record(square(), [200, 70, 9]))
    curves = results.cameras["top"].curves
    for name, best in {"mse": 0, "ssim": 1, "uiqi": 1, "moving_iou": 1}.items():
        assert curves[name]["world"].mean == [best] * 192
        assert curves[name]["frozen"].overall != best
    assert results.episodes_by_step == [3] * 8 + [2] * 61 + [1] * 123
    card = results.scorecard
    assert (card["moving_iou_64"], card["score_error"], card["episodes"]) == (1, 0, 2)
    assert card["action_gain_64"] > 30 and card["frozen_moving_iou_64"] < 0.5


def test_a_world_that_ignores_actions_is_the_frozen_frame(square, record):
    curves = figures(square(deaf=True), record(square(), [20, 20])).cameras["top"].curves
    assert curves.pop("action_gain")["world"].mean == [0] * 19
    assert all(curve["world"] == curve["frozen"] for curve in curves.values())


def test_a_misplaced_object_costs_what_it_should(square, record):
    curves = figures(square(drift=1), record(square(), [20, 20])).cameras["top"].curves
    assert curves["moving_iou"]["world"].mean == [12 / 20] * 19
    assert curves["mse"]["world"].overall == pytest.approx(8 / (16 * 24) * (200 / 255) ** 2, rel=1e-5)


def test_both_runs_draw_the_same_noise(record):
    class Noise(Toy):
        def advance(self, action):
            super().advance(np.zeros_like(action))

    path = record(Toy("aloha"), [6, 6])
    results = figures(Noise("aloha"), path)
    assert [c.curves["action_gain"]["world"].mean for c in results.cameras.values()] == [[0] * 5] * 3
    assert results == figures(Noise("aloha"), path) != figures(Noise("aloha"), path, seed=1)


def test_real_data_is_brought_to_the_worlds_view(square, record):
    path = record(square(("wrist", "overhead"), zoom=2, rate=30), [12, 12], hold=3)
    with pytest.raises(WorldsimError, match="WORLD=REAL"):
        figures(square(("top", "wrist")), path)
    results = figures(square(("top", "wrist")), path, cameras="top=overhead")
    top, wrist = (camera.curves for camera in results.cameras.values())
    assert top["mse"]["world"].mean == wrist["mse"]["world"].mean == [0] * 11
    assert "moving_iou" in top and "moving_iou" not in wrist
    assert {"top.moving_iou_11", "wrist.action_gain_11"} < results.scorecard.keys()
    assert all(note in " ".join(results.notes) for note in ("wrist has no steady background", "under 20"))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"action": dimensions("xyz", "px", 0, 12)}, "action has 2 dimensions"),
        ({"action": dimensions("yx", "px", 0, 12)}, r"has x \(px\) where the world's has y"),
        ({"state": dimensions("xy", "m", 0, 12)}, r"where the world's has x \(m\)"),
        ({"rate": 30}, "Cannot raise the rate"),
    ],
)
def test_data_of_another_robot_is_refused(square, record, change, cause):
    with pytest.raises(WorldsimError, match=cause):
        Footage(Dataset(record(square(), [3])), square().data_spec.model_copy(update=change), Framing())


def test_episodes_are_chosen_and_refusals_are_named(square, record, home):
    path = record(square(), [5, 1, 5, 5, 5, 5, 5, 5])
    Dataset(path).edit(Dataset(path)[3].id, removed=True)
    results = figures(square(fussy=True), path)
    assert [episode.number for episode in results.episodes] == [0, 2, 4, 5]
    assert [(e.number, e.reason) for e in results.refused] == [(n, "Too far <right>.") for n in (6, 7)]
    assert (results.too_short[0].number, results.scorecard["refused_starts"]) == (1, 2)
    assert [episode.number for episode in figures(square(), path, only="2-6", most=2).episodes] == [2, 5]
    with pytest.raises(WorldsimError, match=r"refused every start\. Episode 6: Too far"):
        evaluate_world(square(fussy=True), path, only="6-7")
    assert not (home / "reports").exists()


def test_a_tally_is_the_mean_and_its_standard_error():
    values, tally = np.random.default_rng(0).normal(30, 2, (5, 3)), Tally(4)
    values[0, 0] = values[1:, 2] = np.nan
    for row in values:
        tally.add(row)
    curve = tally.curve(4)
    assert curve.mean[:3] == pytest.approx(np.nanmean(values, axis=0), rel=1e-5)
    errors = values[1:, 0].std(ddof=1) / 2, values[:, 1].std(ddof=1) / 5**0.5
    assert curve.standard_error[:2] == pytest.approx(errors, rel=1e-5)
    assert curve.mean[3:] + curve.standard_error[2:] == [None] * 3


def test_no_episodes_pictures_are_kept(square, record):
    world, peaks = square(zoom=2), []
    footage = Footage(Dataset(record(world, [20] * 20)), world.data_spec, Framing())
    for count in (2, 20):
        trial = Trial(world, footage, footage.choose(None, count), 192, 0)
        tracemalloc.start()
        trial.run(no_progress)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 2 * 20 * 32 * 48 * 3  # two episodes' worth, for 18 more


def test_the_report_is_whole_and_keeps_text_as_text(square, record, home):
    text = '<script>"{{ 7 * 7 }}'
    path = record(square(("top", "wrist")), [7] * 8, "a & <b>", text)
    page, results = evaluate_world(square(("top", "wrist"), fussy=True, name=f"../{text}"), path)
    html = page.read_text(encoding="utf-8")
    assert page.parent.parent == home / "reports"
    assert "<script" not in html and "<right>" not in html and "a &amp; &lt;b&gt;" in html
    assert "&lt;script&gt;&#34;{{ 7 * 7 }}" in html and results.refused[0].id in html
    others = [file for file in page.parent.iterdir() if file != page]
    assert len(others) == 1 + 2 * 4 and all(f'"{file.name}"' in html for file in others)
    assert json.loads((page.parent / "results.json").read_bytes()) == results.model_dump()
    with av.open(str(page.parent / "worst-2.mp4")) as video:
        assert len(list(video.decode(video=0))) == 7


def test_the_command_changes_a_scorecard_only_when_asked(worldsim, tmp_path, home):
    record_rollouts(make_env("physics:pusht"), "play", "unseen", episodes=3, steps=25, seed=5000)
    mine = shutil.copytree(shipped_worlds()["pusht"], tmp_path / "mine")
    before = read_config(mine)
    code, out = worldsim(mine, "unseen", "--episodes", 1)
    assert code == 0 and "SSIM" in out and str(home / "reports" / "mine-unseen-001") in out
    assert read_config(mine) == before
    answer = json.loads(worldsim(mine, "unseen", "--json", "--save-scorecard")[1])
    card = answer["scorecard"]
    assert "mine-unseen-002" in answer["report"] and card["psnr_24"] > card["frozen_psnr_24"] + 3
    assert read_config(mine) == before.model_copy(update={"scorecard": card})


def test_bad_input_gets_one_line_and_changes_nothing(worldsim, square, record, tmp_path):
    path = record(square(), [3])
    record(Toy("crane"), [3], "crane")
    record(make_env("physics:pusht"), [3], "pusht")
    before = sorted(tmp_path.rglob("*"))
    for cause, arguments in {
        "no dataset": ("pusht", "missing"),
        "no world called": ("pushy", "pusht"),
        "action has 5 dimensions": ("pusht", "crane"),
        "names 'tip'": ("pusht", "pusht", "--cameras", "tip=top"),
        "no episode 4": ("pusht", "pusht", "--only", "4"),
        "--steps": ("pusht", "pusht", "--steps", "0"),
        "not an empty folder": ("pusht", "pusht", "--output", path),
        "inside dataset": ("pusht", "pusht", "--output", path / "episodes" / "report"),
        "not a shipped one": (shipped_worlds()["pusht"], "pusht", "--save-scorecard"),
        "of your own": ("physics:pusht", "pusht", "--save-scorecard"),
    }.items():
        message, out = worldsim(*arguments)
        assert cause in message and "\n" not in message and not out
    assert sorted(tmp_path.rglob("*")) == before


def test_a_missing_extra_gives_its_install_command(square, record, monkeypatch, home):
    monkeypatch.setitem(sys.modules, "torchvision", None)
    with pytest.raises(WorldsimError, match=r'pip install "worldsim\[perceptual\]"'):
        evaluate_world(square(), record(square(), [3]), perceptual=True)
    assert not (home / "reports").exists()


def test_a_network_that_cannot_be_had_is_named_and_not_replaced(square, record, monkeypatch, capsys):
    from worldsim.sim.evaluation import networks

    def offline(device):
        print("Downloading")
        raise OSError("no route")

    def equal(truth, sources):
        return [(truth == pictures).flatten(1).all(1).float() for pictures in sources]

    monkeypatch.setattr(networks, "require_extra", lambda: None)
    monkeypatch.setattr(networks, "load_dinov2", lambda device: equal)
    monkeypatch.setattr(networks, "load_lpips", offline)
    monkeypatch.setattr(networks, "load_fid", offline)
    page, results = evaluate_world(square(), record(square(), [11, 4]), perceptual=True)
    camera = results.cameras["top"]
    assert camera.curves["dinov2"]["world"].mean == [1, *[None] * 6, 1, None, 1]
    assert camera.curves["dinov2"]["frozen"].overall == 0
    assert "lpips" not in camera.curves and not camera.fid and not capsys.readouterr().out
    assert all(f"{name} was not measured" in page.read_text(encoding="utf-8") for name in ("LPIPS", "FID"))
