"""Whether a learned mug is picked up when MuJoCo's is, and stays whole and on the table in long play.

python benchmarks/grasp_fidelity.py WORLD [--grasps 400] [--runs 40] [--steps 6000]

Given `physics:grasp`, it shows what the long runs' checks say of the scene itself.
"""

import argparse
from itertools import chain, count, islice

import cv2
import numpy as np

from worldsim.recorders.console import print_table
from worldsim.sim import make_env
from worldsim.sim.physics.draws import log_uniform
from worldsim.sim.physics.masks import object_mask
from worldsim.sim.scenes.grasp.geometry import HIGH, MUG_HEIGHT, PLATE_HEIGHT, find_mug
from worldsim.sim.scenes.grasp.moves import OPEN, Gripper
from worldsim.sim.scenes.grasp.play import BRISK, SLOW, Player, bad_aim, good_aim
from worldsim.sim.scenes.grasp.scene import Grasp

UNSEEN = 100_000
LIFT = 60  # mm
BETWEEN_CHECKS = 100  # steps of play
HIGHEST_REST = MUG_HEIGHT / 2 + PLATE_HEIGHT + 7  # of the mug's middle, which pictures put a few mm too high
AREAS = 320, 830  # pixels of a whole mug, from the farthest corner to the nearest


class Unwatched:
    """Steps a world without drawing it, since the pictures take most of the time."""

    def __init__(self, world):
        self._world = world

    def do(self, actions):
        for action in actions:
            self._world.advance(action)
            self.action = action

    def look(self):
        view = self._world.view()
        return self._world.data_spec.observation(view.frames, view.state)

    def mug(self):
        """Where it was last seen."""
        if (found := find_mug(self.look())) is not None:
            self._mug = found
        return self._mug


def grasp_table(world, grasps):
    """Open loop. By the scene's outcome half are misses, and half of each kind are slow."""
    scene = Grasp()
    agreed = {(pace, lifts): [] for pace in ("brisk", "slow") for lifts in (True, False)}
    for seed in count(UNSEEN):
        if all(len(series) == grasps // 4 for series in agreed.values()):
            break
        rng, start = np.random.default_rng(seed), scene.reset(seed=seed)[0]
        pace, aim = ("brisk", "slow")[seed % 2], (good_aim, bad_aim, bad_aim)[seed % 3]
        (offset, height, opening), gripper = aim(rng), Gripper(start["agent_pos"])
        gripper.pace = log_uniform(rng, *(SLOW if pace == "slow" else BRISK))
        actions = list(gripper.take(scene.mug()[:2] + offset, height, opening))
        actions += [*gripper.move(height=height + LIFT), *gripper.pause(5)]
        lifts = lifted(scene, actions)
        if len(series := agreed[pace, lifts]) < grasps // 4:
            world.reset(seed=seed, options={"observation": start})
            series.append(lifted(world, actions) == lifts)
    rows = [(f"{pace}, {'lifts' if lifts else 'misses'}", series) for (pace, lifts), series in agreed.items()]
    rows.append(("all", [*chain(*agreed.values())]))
    print_table(("Grasps", "Tried", "Agree"), [(name, len(s), f"{np.mean(s):.1%}") for name, s in rows])


def lifted(world, actions):
    hands = Unwatched(world)
    hands.do(actions)
    mug = find_mug(hands.look())
    return bool(mug is not None and mug[2] > (MUG_HEIGHT + LIFT) / 2)


def long_run(world, seed, steps):
    """Whether the mug was whole at every check, and whether it was down. The hand lets go for each."""
    rng, hands, whole, down = np.random.default_rng(seed), Unwatched(world), True, True
    hands.action = world.reset(seed=seed)[0]["agent_pos"]
    for _ in range(steps // BETWEEN_CHECKS):
        hands.do(islice(Player(hands.mug, rng, hands.action).play(), BETWEEN_CHECKS))
        gripper = Gripper(hands.action)
        hands.do(chain(gripper.move(opening=OPEN), gripper.move(height=HIGH[2])))
        hands.do(gripper.move((0, 0)))  # an open finger can still pin the mug to the fence
        hands.do(gripper.pause(3))
        hands.do(gripper.move(hands.mug()[:2]))  # from here it hides nothing
        hands.do(gripper.pause(3))
        seen = hands.look()
        whole &= all(map(is_whole, seen["pixels"].values()))
        down &= (mug := find_mug(seen)) is not None and mug[2] < HIGHEST_REST
    return whole, down


def is_whole(frame):
    mask = object_mask(frame)
    pieces = cv2.connectedComponentsWithStats(mask.astype(np.uint8))[2][1:, cv2.CC_STAT_AREA]
    return bool(AREAS[0] < mask.sum() < AREAS[1] and pieces.max() > 0.97 * mask.sum())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("world")
    parser.add_argument("--grasps", type=int, default=400)
    parser.add_argument("--runs", type=int, default=40)
    parser.add_argument("--steps", type=int, default=6000)
    options = parser.parse_args()
    world = make_env(options.world)
    if options.grasps and not isinstance(world, Grasp):
        grasp_table(world, options.grasps)
    if options.runs:
        whole, down = np.transpose([long_run(world, UNSEEN + n, options.steps) for n in range(options.runs)])
        print(
            f"Of {options.runs} runs of {options.steps} steps, checked every {BETWEEN_CHECKS}: "
            f"{whole.sum()} always had one whole mug, {down.sum()} never had it hovering, "
            f"and {(whole & down).sum()} were both."
        )


if __name__ == "__main__":
    main()
