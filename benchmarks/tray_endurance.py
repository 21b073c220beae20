"""Whether a pile or a rope stays whole through long scripted play. Every step is checked.

python benchmarks/tray_endurance.py WORLD [--runs 20] [--steps 6000] [--seed 100000]
"""

import argparse
from collections import Counter
from functools import cache

import numpy as np
from scipy import ndimage

from worldsim.sim import make_env
from worldsim.sim.physics.masks import object_mask
from worldsim.sim.physics.tray.geometry import PIXEL, SIZE, grid, room
from worldsim.sim.rollout import named_policy
from worldsim.sim.scenes.rope.watching import PEGS, PUSHER_RADIUS

BEYOND_THE_RIM = room(grid(SIZE)) < -1.5 * PIXEL
OBJECT = 124  # the least redness within one


def redness(frame):
    return frame[..., 0] - frame[..., 1].astype(float)


@cache
def table():
    scene = make_env("physics:pile")
    return np.quantile([redness(scene.reset(seed=seed)[0]["pixels"]) for seed in range(40)], 0.3, axis=0)


def area(frame):
    """In pixels, with their shares along the edges. A plain mask loses a tenth on the green goal."""
    shares = ((redness(frame) - table()) / (OBJECT - table())).clip(0, 1)
    return shares[ndimage.binary_dilation(object_mask(frame))].sum()


def rope_of(world):
    """Places along it, in mm. A scene gives its truth, and a learned world its beads."""
    if world.origin.kind == "physics":
        return world.objects()
    return world.save().inner[0, 1, :-8].view(np.complex64) * PIXEL


def crossed(before, after):
    """Whether a rope went through zero, and not round it: its two courses then enclose zero."""
    for start, end in ((before[0], after[0]), (before[-1], after[-1])):
        if np.abs(np.linspace(start, end, 30)).min() < PUSHER_RADIUS:  # this end went round, on a curve
            return False
    loop = np.concatenate([before, after[::-1], before[:1]])
    return abs(np.angle(loop[1:] / loop[:-1]).sum()) > np.pi


def faults(world, seed, steps):
    """How many steps of one run show each fault."""
    first = world.reset(seed=seed)[0]
    whole, is_rope, found = area(first["pixels"]), world.data_spec.robot_type == "rope", Counter()
    length, before = is_rope and np.abs(np.diff(rope_of(world))).sum(), None
    policy, observation = named_policy(world, "play"), first
    for _ in range(steps):
        observation, *_, info = world.step(policy(observation))
        mask = object_mask(observation["pixels"])
        now = {"beyond the rim": (mask & BEYOND_THE_RIM).any(), "alarm": info["alarm"] is not None}
        if is_rope:
            rope = rope_of(world)
            after = rope - np.append(PEGS, observation["agent_pos"].view(np.complex64))[:, None]
            now["in pieces"] = ndimage.label(mask, np.ones((3, 3)))[1] != 1
            now["length off by 5%"] = abs(np.abs(np.diff(rope)).sum() / length - 1) > 0.05
            now["through a peg or pusher"] = before is not None and any(map(crossed, before, after))
            before = after
        else:
            now["area off by 5%"] = abs(area(observation["pixels"]) / whole - 1) > 0.05
        found.update(name for name, is_so in now.items() if is_so)
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("world")
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--steps", type=int, default=6000)
    parser.add_argument("--seed", type=int, default=100_000)
    options = parser.parse_args()
    world, whole = make_env(options.world), 0
    for seed in range(options.seed, options.seed + options.runs):
        found = faults(world, seed, options.steps)
        whole += not found.keys() - {"alarm"}
        print(f"Seed {seed}: {dict(found) or 'no fault'}", flush=True)
    print(f"Whole at every step: {whole} of {options.runs} runs")


if __name__ == "__main__":
    main()
