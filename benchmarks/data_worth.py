"""What demonstrations made in `pusht` are worth, and how well it ranks policies. gym-pusht plays reality.

    python benchmarks/data_worth.py HUMAN FOLDER [--world WORLD] [--only worth|ranking|growth]

HUMAN is Diffusion Policy's Push-T replay buffer (Chi et al., 2023), as a zarr folder or zip. Only policies
learn from it. FOLDER keeps every step's result, so the same command carries on after a break.
"""

import argparse
import json
import shutil
from pathlib import Path

import numpy as np
import small_policy
import torch
from scipy import stats

from worldsim.exporters import export_dataset
from worldsim.recorders import Dataset
from worldsim.recorders.console import print_table
from worldsim.recorders.files import whole_file
from worldsim.sim import make_env
from worldsim.sim.policies import PolicySource
from worldsim.sim.ranking.evaluate import evaluate_policies, update_report
from worldsim.sim.rollout import record_rollouts

PHYSICS = "physics:pusht"
DEMONSTRATOR_STEPS, STUDENT_STEPS = 6000, 3000  # of training
CHECKPOINT_STEPS = (100, 200, 300, 450, 700, 1000, 1500, DEMONSTRATOR_STEPS)
DEMONSTRATIONS, FEWER, GOOD_ENOUGH = 100, (10, 30), 0.9
TRAINING_SEEDS, EPISODE_STEPS = (0, 1), 300
WORTH_STARTS, OTHER_STARTS = 200, 100
UNSEEN = 100_000  # the first start's seed: beyond the world's play and the demonstrations


class Study:
    def __init__(self, human, folder, world):
        self.human, self.folder, self.world = human, folder.absolute(), world
        self.sources = {"physics": PHYSICS, "world": world}
        (self.folder / "policies").mkdir(parents=True, exist_ok=True)
        stamp, weights = self.folder / "world.txt", str(make_env(world).origin.weights)
        if stamp.exists() and stamp.read_text() != weights:
            raise SystemExit(f"{folder} holds the results of another world. Use a new folder.")
        stamp.write_text(weights)

    def trained(self, name, data, steps, seed):
        """`data` gives the replay buffer, and is called only if the policy is not there yet."""
        weights = self.folder / "policies" / f"{name}.safetensors"
        if not weights.exists():
            print(f"Training {name}", flush=True)
            with whole_file(weights) as draft:
                small_policy.train(data(), steps, seed, draft)
        return PolicySource(name=name, policy=small_policy.Policy, arguments={"weights": str(weights)})

    def from_humans(self, steps):
        return self.trained(f"human-{steps}-steps", lambda: self.human, steps, 0)

    def demonstrations(self, source):
        """As an operator would: by the score on show, drop poor takes, and end the rest at their best."""
        world, path = make_env(self.sources[source]), self.folder / f"{source}-demonstrations"
        dataset, demonstrator = Dataset.create(path, world.data_spec), self.from_humans(DEMONSTRATOR_STEPS)
        while True:
            for episode in list(dataset):
                scores = episode.read("score")
                if scores.max() < GOOD_ENOUGH:
                    dataset.edit(episode.id, removed=True)
                elif scores.argmax() + 1 < len(episode):
                    dataset.edit(episode.id, rows=(0, int(scores.argmax()) + 1))
            if not (missing := DEMONSTRATIONS - len(dataset)):
                return dataset
            record_rollouts(world, demonstrator, path, missing, EPISODE_STEPS, until_success=True)
            dataset.refresh()

    def student(self, source, count, seed):
        def export():
            datasets = list(map(self.demonstrations, self.sources if source == "mix" else [source]))
            output = self.folder / "exports" / name
            return export_dataset(datasets, "zarr", output, total=count, seed=seed, overwrite=True).path

        name = f"{source}-{count}-seed-{seed}"
        return self.trained(name, export, STUDENT_STEPS, seed)

    def report(self, name, world, policies, starts, **options):
        folder = self.folder / "reports" / name
        if not (folder / "report.html").exists():
            print(f"Scoring {name}", flush=True)
            shutil.rmtree(folder, ignore_errors=True)  # this script's own, cut short
            evaluate_policies(
                world, policies, folder, episodes=starts, steps=EPISODE_STEPS, seed=UNSEEN, **options
            )
        return folder

    def scores(self, source, count):
        """(training seed, start), in gym-pusht."""
        starts, rows = WORTH_STARTS if count == DEMONSTRATIONS else OTHER_STARTS, []
        for seed in TRAINING_SEEDS:
            policy = self.student(source, count, seed)
            folder = self.report(policy.name, PHYSICS, [policy], starts, videos=False)
            trials = json.loads((folder / "trials.json").read_text(encoding="utf-8"))["arenas"][0]["trials"]
            rows.append([trial["score"] for trial in trials])
        return np.array(rows)

    def worth(self):
        rows = []
        for source in self.sources:
            takes = self.demonstrations(source)
            mean = np.mean([episode.read("score").max() for episode in takes])
            rows.append((source, len(takes.all_episodes), len(takes), sum(map(len, takes)), f"{mean:.3f}"))
        print_table(("Recorded in", "Takes", "Kept", "Steps", "Their score"), rows)
        self.table([DEMONSTRATIONS], ("physics", "world", "mix"))

    def growth(self):
        self.table([*FEWER, DEMONSTRATIONS], ("physics", "world"))

    def table(self, counts, sources):
        rows = []
        for count in counts:
            physics = self.scores("physics", count)
            for source in sources:
                scores = self.scores(source, count)
                seeds = ", ".join(f"{mean:.3f}" for mean in scores.mean(axis=1))
                figures = f"{scores.mean():.3f}", seeds, f"{(scores >= 1).mean():.0%}"
                rows.append((count, source, *figures, "" if source == "physics" else worth(scores, physics)))
        print_table(("Demonstrations", "From", "Score", "By seed", "Success", "Worth"), rows)

    def ranking(self):
        policies = list(map(self.from_humans, CHECKPOINT_STEPS))
        policies += [self.student(source, count, 0) for source in self.sources for count in (10, 100)]
        folder = self.report("ranking", self.world, policies, OTHER_STARTS, against=PHYSICS)
        page, results = update_report(folder)
        agreement = results.agreements[0]
        rows = [(p.policy, f"{p.world.mean:.3f}", f"{p.reference.mean:.3f}") for p in agreement.points]
        print_table(("Policy", self.world, "gym-pusht"), rows)
        print(agreement.verdict(), *results.notes, f"Report: {page}", sep="\n")


def worth(scores, physics):
    """With a 95% interval over the starts. It leaves out the luck of training and of the demonstrations."""
    pair = scores.mean(axis=0), physics.mean(axis=0)
    low, high = stats.bootstrap(
        pair, lambda a, b: a.mean() / b.mean(), paired=True, rng=0
    ).confidence_interval
    return f"{scores.mean() / physics.mean():.1%} ({low:.1%} to {high:.1%})"


def main():
    parts = ("worth", "ranking", "growth")
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("human", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--world", default="pusht")
    parser.add_argument("--only", choices=parts)
    options = parser.parse_args()
    torch.set_num_threads(1)  # so that the figures do not depend on the number of cores
    study = Study(options.human, options.folder, options.world)
    for part in [options.only] if options.only else parts:
        getattr(study, part)()
        print(flush=True)


if __name__ == "__main__":
    main()
