"""How true a pose-conditioned world is to `physics:walk`, on seeds and paths that it never saw.

python benchmarks/walk_fidelity.py long|return|parts|limits|speed [--world walk] [--seeds 8] [--strip PNG]
"""

import argparse
import copy
import time
from itertools import islice
from typing import NamedTuple

import cv2
import numpy as np
import psutil
import torch

from worldsim.recorders.console import print_table
from worldsim.recorders.poses import matrices, moved
from worldsim.sim import make_env
from worldsim.sim.catalogue import world_folder
from worldsim.sim.evaluation.footage import LOOK
from worldsim.sim.evaluation.pixels import psnr, sharpness
from worldsim.sim.learned.folder import read_config, read_weights
from worldsim.sim.rollout import named_policy, run
from worldsim.sim.scenes.walk.level import is_clear
from worldsim.sim.scenes.walk.watching import HORIZON, REACH
from worldsim.sim.world import Context
from worldsim.sim.worldcam.engine import PosedEngine
from worldsim.sim.worldcam.walker import Walker

UNSEEN = 100_000  # the first seed; the shipped world's play ends far below it
OUTWARD, SCORED = 220, 20  # so that the scored frames were last seen 400 frames ago or more
STRIP = 10  # pictures in a row


class Walk(NamedTuple):
    look: list
    actions: list
    frames: list  # after each action
    poses: list


def true_walk(scene, seed, steps):
    taken = list(islice(run(scene, scene.play(), scene.reset(seed=UNSEEN + seed)[0]), LOOK + steps))
    seen = [step.observation for step in taken]
    later = ([observation[part] for observation in seen[LOOK:]] for part in ("pixels", "agent_pos"))
    return Walk(seen[:LOOK], [step.action for step in taken[LOOK - 1 : -1]], *later)


def drawn(engine, look, actions):
    *before, (frames, state) = (([seen["pixels"]], seen["agent_pos"]) for seen in look)
    now, rng, film = engine.locate_in(frames, state, Context(before, "")), np.random.default_rng(0), []
    for action in actions:
        now, _ = engine.advance(now, action, rng)
        film.append(engine.show(now)[0][0])
    return film


def mean_psnr(first, second):
    return np.mean(list(map(psnr, first, second)))


def sharpness_share(film, truth):
    return sum(map(sharpness, film)) / sum(map(sharpness, truth))


def with_error(values):
    return f"{np.mean(values):.2f} ± {np.std(values, ddof=1) / len(values) ** 0.5:.2f}"


def new_engine(name):
    config = read_config(folder := world_folder(name))
    return PosedEngine(config.description.spec, config.model, read_weights(folder, config))


def long_walks(options):
    """Through the world's public interface."""
    world, scene, figures, rows = make_env(options.world), make_env("physics:walk"), [], []
    for seed in range(options.seeds):
        walk = true_walk(scene, seed, 2000)
        world.reset(seed=seed, options={"observation": walk.look[-1], "look": walk.look[:-1]})
        seen = [world.step(action)[0] for action in walk.actions]
        film = [observation["pixels"] for observation in seen]
        errors = list(map(psnr, film, walk.frames))
        figures.append(
            {
                "PSNR over 200 frames": np.mean(errors[:200]),
                "PSNR over 2,000 frames": np.mean(errors),
                "PSNR of the last 200": np.mean(errors[-200:]),
                "PSNR of the worst twentieth": np.quantile(errors, 0.05),
                "PSNR of the mean squared error": -10 * np.log10(np.mean(10 ** (-np.array(errors) / 10))),
                "PSNR of a frozen frame": mean_psnr([walk.look[-1]["pixels"]] * 2000, walk.frames),
                "Sharpness over 200, of the truth's": sharpness_share(film[:200], walk.frames[:200]),
                "Sharpness over 2,000": sharpness_share(film, walk.frames),
                "Last place off by, mm": 1000 * np.abs(seen[-1]["agent_pos"] - walk.poses[-1])[:3].max(),
            }
        )
        rows += [np.hstack(frames[2000 // STRIP - 1 :: 2000 // STRIP]) for frames in (walk.frames, film)]
    columns = {name: [figure[name] for figure in figures] for name in figures[0]}
    print_table(
        ("", "Mean", "Least", "Most"),
        [(name, with_error(all_), f"{min(all_):.2f}", f"{max(all_):.2f}") for name, all_ in columns.items()],
    )
    return rows


class Recalling(Walker):
    """It recalls by another rule than pose. The decor still comes from the whole start."""

    def __init__(self, model, rule):
        super().__init__(model)
        self.rule, self.rng = rule, np.random.default_rng(0)

    def begin(self, *start):
        past = super().begin(*start)
        self.trail, self.steps = list(past.memory.entries), 0
        return past

    def step(self, past, path, rng):
        if self.steps % 4 == 0:  # like the paper, whose latents are four frames apart
            self.trail.append(past.recent[-1])
        self.steps += 1
        count, everything = self.model.design.witnesses, past.memory.entries
        self.recalled = {
            "none": past.recent[-1:],
            "recent": self.trail[-count:],
            "random": [everything[index] for index in self.rng.integers(len(everything), size=count)],
            "paper": past.memory.retrieve(path[0], 4 * count, count),
        }[self.rule]
        return super().step(past, path, rng)

    def pool(self, past):
        return self.recalled

    def retrieved(self, past, camera):
        return (list(self.recalled) * self.window.retrieved)[: self.window.retrieved]


def returns(options):
    engine, scene, table, rows = new_engine(options.world), make_env("physics:walk"), [], []
    walks, usual = [true_walk(scene, seed, OUTWARD) for seed in range(options.seeds)], engine.walker
    rules = {"pose": usual} | {rule: Recalling(usual.model, rule) for rule in ("random", "recent", "none")}
    for rule, engine.walker in rules.items():
        truly, again = [], []
        for walk in walks:
            film = drawn(engine, walk.look, [*walk.actions, *(-action for action in walk.actions[:0:-1])])
            back = film[::-1][:SCORED]
            truly.append(mean_psnr(back, walk.frames))
            again.append(mean_psnr(back, film))
        table.append((rule, with_error(truly), with_error(again)))
        rows.append(np.hstack(film[::-1][: OUTWARD : OUTWARD // STRIP]))
    print_table(("Memory by", "PSNR against the truth", "Against the first visit"), table)
    return [np.hstack(walk.frames[:: OUTWARD // STRIP]), *rows]


def without(model, change):
    model = copy.deepcopy(model)
    with torch.no_grad():
        change(model)
    return Walker(model)


def windowed(**changes):
    def change(model):
        model.design = model.design.model_copy(
            update={"window": model.design.window.model_copy(update=changes)}
        )

    return change


def zeroed(*modules):
    for module in modules:
        for weight in module.parameters():
            weight.zero_()


def variants(model):
    """Each part is taken out of the trained model, which is not trained again without it."""

    def no_dit(model):
        model.denoise = lambda slots, noisy, *_: slots.told[:, model.design.window.clean :][
            :, : noisy.shape[1], :3
        ]

    def no_warp(model):
        draft = model.draft
        model.draft = lambda sight, warped, mix: draft(sight, warped._replace(known=0 * warped.known), mix)

    def no_context(model):
        denoise, clean = model.denoise, model.design.window.clean

        def blind(slots, *rest):
            told, cameras = (part.clone() for part in slots)
            told[:, 1:clean], cameras[:, 1:clean] = told[:, :1], cameras[:, :1]
            return denoise(slots._replace(told=told, cameras=cameras), *rest)

        model.denoise = blind

    changes = {
        "nothing": lambda model: None,
        "the DiT": no_dit,
        "its camera MLPs": lambda model: zeroed(*(block.plucker_embedder for block in model.dit.blocks)),
        "its short-term context": no_context,
        "its attention sink": windowed(sink=False),
        "its retrieved latents": windowed(retrieved=0),
        "progressive noise": windowed(noisy=1),
        "the warp": no_warp,
        "the decor": lambda model: zeroed(model.decor.patterns, model.decor.usual),
        "the painter": lambda model: zeroed(model.painter.last),
    }
    return {name: without(model, change) for name, change in changes.items()} | {
        "witnesses by overlap": Recalling(model, "paper")
    }


def parts(options):
    engine, scene, table, rows = new_engine(options.world), make_env("physics:walk"), [], []
    walks = [true_walk(scene, seed, 120) for seed in range(options.seeds)]
    for name, walker in variants(engine.walker.model).items():
        row, engine.walker = [name], walker
        for first in (0, LOOK - 1):
            films = [drawn(engine, walk.look[first:], walk.actions) for walk in walks]
            film, truth = (np.concatenate(some) for some in (films, [walk.frames for walk in walks]))
            row += [f"{mean_psnr(film, truth):.2f}", f"{sharpness_share(film, truth):.2f}"]
        table.append(row)
        rows.append(np.hstack(films[0][:: 120 // STRIP]))
    print_table(("Without", "PSNR", "Sharpness", "From one picture: PSNR", "Sharpness"), table)
    return [np.hstack(walks[0].frames[:: 120 // STRIP]), *rows]


def limits(options):
    """Ramming walls, and a million turns. Neither needs pictures."""
    engine, rng, places = new_engine(options.world), np.random.default_rng(0), []
    pose = engine.start(0).pose
    for _ in range(1000):
        way, turn = rng.normal(size=3), rng.normal(0, 0.02)
        for _ in range(100):
            free = moved(pose, HORIZON.twist(pose, way, turn, 0, REACH))
            pose = np.append(engine.region.reached(pose[:3], free[:3]), free[3:])
            places.append(pose[:3])
    places, turned = np.array(places), np.array([0, 0, 0, 0, 0, 0, 1.0])
    for twist in rng.normal(0, 0.2, (1_000_000, 6)):
        turned = moved(turned, twist)
    rotation = matrices(turned)[:3, :3]
    margins = [margin for margin in np.arange(0, 0.6, 0.01) if is_clear(places[:, ::2], margin).all()]
    figures = {
        "Steps into walls": len(places),
        "Of which outside the region": sum(not engine.region.holds(place) for place in places),
        "Nearest to a wall, m": max(margins, default=-1),
        "Lowest and highest eyes, m": f"{-places[:, 1].max():.2f}, {-places[:, 1].min():.2f}",
        "After a million twists, RRᵀ − I": np.abs(rotation @ rotation.T - np.eye(3)).max(),
    }
    print_table(("", ""), [(name, str(value)) for name, value in figures.items()])


def speed(options):
    began = time.perf_counter()
    world = make_env(options.world)
    observation, _ = world.reset(seed=0)
    print(f"Opened and reset in {time.perf_counter() - began:.2f} s, on {torch.get_num_threads()} threads.")
    table = []
    for title, start in (("a look around", None), ("one picture", {"observation": observation})):
        steps = run(world, named_policy(world, "play"), world.reset(seed=0, options=start)[0])
        for block in range(5):
            times = np.diff([time.perf_counter() for _ in islice(steps, 1000)])
            if block in (0, 4):
                memory = psutil.Process().memory_info().rss / 2**20
                figures = 1 / times.mean(), 1000 * np.quantile(times, 0.99), memory
                table.append((title, str(1000 * (block + 1)), *(f"{figure:.0f}" for figure in figures)))
    print_table(("From", "To step", "Frames/s", "Slowest hundredth, ms", "MiB"), table)


def main():
    measures = {"long": long_walks, "return": returns, "parts": parts, "limits": limits, "speed": speed}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("--world", default="walk")
    parser.add_argument("--seeds", type=int, default=8)
    parser.add_argument("--strip", help="a picture of some frames, with the truth in the first row")
    options = parser.parse_args()
    if (rows := measures[options.measure](options)) and options.strip:
        cv2.imwrite(options.strip, np.vstack(rows)[..., ::-1])


if __name__ == "__main__":
    main()
