import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import av
import numpy as np
import pytest
from sample_policies import Striding
from scipy import stats
from toy_worlds import Toy, assert_replays, record_path, stroke

from worldsim.recorders import Dataset, Recorder, WorldsimError
from worldsim.recorders.home import recall
from worldsim.sim import make_env
from worldsim.sim.catalogue import shipped_worlds
from worldsim.sim.evaluation.evaluate import evaluate_world
from worldsim.sim.evaluation.pixels import psnr
from worldsim.sim.ranking.evaluate import evaluate_policies, update_report

STRIDERS = {"slow": Striding(1, 1), "same": Striding(1, 1), "brisk": Striding(3, 1), "fast": Striding(9, 1)}


def evaluate(policies=STRIDERS, world="plane", **options):
    return evaluate_policies(Toy(world), policies, **{"episodes": 8, "steps": 6, "videos": False} | options)


def test_policies_are_ranked_from_the_same_starts_and_their_rollouts_kept():
    record_path("demos", stroke())
    page, results = evaluate(seed=5)
    [ranking], rollouts = results.rankings, Dataset(page.parent / "rollouts")
    assert [standing.policy for standing in ranking.standings] == ["fast", "brisk", "slow", "same"]
    assert [standing.success.mean for standing in ranking.standings] == [1, 0, 0, 0]
    assert [{pair.better, pair.worse} for pair in ranking.comparisons if not pair.distinct] == [
        {"slow", "same"}
    ]
    assert "slow cannot be told apart from same" in page.read_text()
    assert [episode.origin.seed for episode in rollouts] == [*range(5, 13)] * 4
    best = [e.read("score").max() for e in rollouts if e.origin.driver == "policy brisk"]
    score = ranking.standings[1].score
    assert (score.low, score.high) == pytest.approx(stats.ttest_1samp(best, 0).confidence_interval())
    assert all((e.read("score") >= 0.9).tolist() == [False] * (len(e) - 1) + [e.success] for e in rollouts)
    assert_replays(rollouts[-1])
    assert json.loads((page.parent / "results.json").read_text()) == results.model_dump()
    assert recall("dataset") == str(Dataset("demos").path)


def test_starts_come_from_a_dataset_and_one_that_is_refused_is_left_out():
    world = Toy("plane")
    with Recorder("real", world.data_spec) as recorder:
        for shade in (10, 0, 30):  # the world refuses a black picture
            recorder.start("Move.")
            recorder.add({"pixels": np.full((16, 16, 3), shade, np.uint8), "agent_pos": [shade, 50]}, [0, 0])
            recorder.save()
    _, results = evaluate({"a": Striding(), "b": Striding(2)}, starts="real", episodes=None, dataset="kept")
    assert [(e.pixels()[0].max(), e.read("state")[0, 0]) for e in Dataset("kept")] == [(10, 10), (30, 30)] * 2
    for episode in Dataset("kept"):
        assert_replays(episode)
    assert results.starts == 2 and "The picture is black" in results.notes[0]
    assert [s.score.mean for s in results.rankings[0].standings] == pytest.approx([0.32, 0.26])
    with pytest.raises(WorldsimError, match=r"dataset at .* already"):
        evaluate(dataset="real")


def test_a_world_without_a_score_is_ranked_by_labels_wherever_the_report_goes(tmp_path):
    page, results = evaluate({"a": lambda _: [1] * 4, "b": lambda _: [2] * 4}, "pair", steps=1)
    assert [(s.score, s.success) for s in results.rankings[0].standings] == [(None, None)] * 2
    assert "--review" in results.notes[1] and not results.rankings[0].comparisons
    moved = shutil.move(page.parent, tmp_path / "moved")
    rollouts = Dataset(moved / "rollouts")
    for episode in rollouts.episodes[1:]:
        rollouts.edit(episode.id, success=episode.origin.driver == "policy b")
    rollouts.edit(rollouts[-1].id, removed=True)
    _, results = update_report(moved / "report.html")
    [ranking] = results.rankings
    assert [(s.policy, s.success.mean, s.success.count) for s in ranking.standings] == [
        ("b", 1, 7),
        ("a", 0, 7),
    ]
    assert ranking.comparisons[0].distinct and ranking.comparisons[0].p == pytest.approx(2 / 2**6, abs=0.005)


def test_real_scores_are_correlated_and_names_stay_text(tmp_path):
    names = ["<script>alert(1)</script>", "$\\frac$ & 方策", "_fast", "unmeasured"]
    page, _ = evaluate({name: Striding(stride) for name, stride in zip(names, (1, 2, 5, 3), strict=True)})
    (real := tmp_path / "robot.csv").write_text(
        f"policy,score\n{names[0]},0.3\n{names[1]},0.2\n_fast,1\n_fast,0.8\nother,0.1\n", encoding="utf-8"
    )
    _, results = update_report(page.parent, real)
    [agreement] = results.agreements
    assert agreement.correlation.pearson == pytest.approx(
        np.corrcoef([0.56, 0.62, 0.8], [0.3, 0.2, 0.9])[0, 1]
    )
    assert (agreement.correlation.spearman, agreement.bias) == pytest.approx((0.5, 0.66 - 1.4 / 3))
    assert "no row for unmeasured" in results.notes[0] and "also names other" in results.notes[1]
    assert "<script>" not in page.read_text(encoding="utf-8")
    drawn = "".join(ElementTree.parse(page.parent / "ranking.svg").getroot().itertext())
    assert all(name in drawn for name in names)
    with av.open(str(page.parent / "policy-1.mp4")) as video:
        assert len(list(video.decode(video=0))) == 6
    assert update_report(page.parent, videos=False).results == results


def test_an_interrupted_evaluation_keeps_what_it_has(tmp_path):
    def interrupt(stage, done):
        if done >= 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        evaluate(output=tmp_path / "report", progress=interrupt)
    _, results = update_report(tmp_path / "report", videos=False)
    assert [s.episodes for s in results.rankings[0].standings] == [8, 8] and "cut short" in results.notes[0]


@pytest.mark.parametrize(
    "options, cause",
    [
        ({"policies": ["play", "play"]}, "Two policies are called 'play'"),
        ({"policies": []}, "1 to 50 policies"),
        ({"episodes": 10**9}, "The most is 10,000 starts"),
        ({"against": Toy("pair")}, "cannot run the same policies"),
        ({"real": "absent.csv"}, "No such file"),
        ({"starts": "absent"}, "no dataset"),
        ({"policies": [lambda _: [1, 2, 3]], "dataset": "new"}, "No episode in plane took a step. .* shape"),
    ],
)
def test_bad_input_is_refused_and_leaves_nothing_behind(home, options, cause):
    with pytest.raises(WorldsimError, match=cause):
        evaluate(**options)
    assert not home.exists()


def test_the_command_runs_two_worlds_from_the_same_starts():
    command = [
        Path(sys.executable).with_name("worldsim"),
        "eval-policy",
        "pusht",
        "--against",
        "physics:pusht",
    ]
    command += [f"--policy={name}=sample_policies:{name}" for name in ("rightwards", "wandering", "Striding")]
    command += ["--episodes=3", "--steps=8", "--seed=40", "--execute=2", "--json"]
    result = subprocess.run(
        command, capture_output=True, text=True, cwd=Path(__file__).parents[2], check=True
    )
    figures = json.loads(result.stdout)
    report, scene = Path(figures["report"]).parent, make_env("physics:pusht")
    for ours, theirs in zip(
        Dataset(report / "rollouts").all_episodes, Dataset(report / "rollouts-2"), strict=True
    ):
        start = scene.reset(seed=theirs.origin.seed)[0]["pixels"]
        assert np.array_equal(ours.pixels()[0], start) and np.array_equal(theirs.pixels()[0], start)
        assert np.allclose(ours.read("action")[:2], theirs.read("action")[:2], atol=1)
    [agreement] = figures["agreements"]
    assert len(agreement["points"]) == 3 and abs(agreement["bias"]) < 0.05
    assert {"agreement-1.svg", "policy-3.mp4"} < {path.name for path in report.iterdir()}


def test_a_world_that_looks_around_begins_with_the_scenes_paint_behind_it():
    def turning(observation):
        return [0, 0, 0, 0, 0.3, 0]

    page, _ = evaluate_policies(
        "walk", [turning], episodes=1, steps=9, seed=7000, against="physics:walk", videos=False
    )
    ours, theirs = (Dataset(page.parent / name)[0].pixels() for name in ("rollouts", "rollouts-2"))
    assert np.array_equal(ours[0], theirs[0]) and psnr(ours[-1], theirs[-1]) > 26


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
def test_folders_whose_names_are_not_utf8_cost_no_result(tmp_path):
    odd = tmp_path / os.fsdecode(b"caf\xe9")
    page, results = evaluate({"a": lambda _: [1] * 4}, "pair", output=odd / "report", steps=1)
    assert page.is_file() and "--review" in results.notes[1]
    with pytest.raises(WorldsimError, match="not UTF-8"):
        evaluate(dataset=odd / "rollouts")
    world = shutil.copytree(shipped_worlds()["pile"], odd / "world")
    page, _ = evaluate_policies(world, ["play"], odd / "second", episodes=1, steps=2, videos=False)
    assert evaluate_world(world, page.with_name("rollouts")).page.is_file()
