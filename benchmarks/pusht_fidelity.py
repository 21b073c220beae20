"""How true a learned Push-T world is, judged by its pictures: replays, long runs and its alarm.

python benchmarks/pusht_fidelity.py [--world WORLD] [--demonstrations DATASET]
"""

import argparse
from itertools import compress, islice

import numpy as np
from scipy import ndimage, stats

from worldsim.recorders import Dataset, WorldsimError
from worldsim.recorders.console import print_table
from worldsim.sim import make_env
from worldsim.sim.policies import explorer
from worldsim.sim.rollout import run
from worldsim.sim.scenes.pusht.geometry import ARENA, CORNERS
from worldsim.sim.scenes.pusht.scene import BLOCK_COLOURS, SIZE, block_mask

BREACH = 15  # how far outside the arena a corner has gone through the wall
WALL, PIXEL = ARENA / 2 - 7, ARENA / SIZE  # its face, from the middle
UNSEEN = 100_000  # the first seed; the shipped world's play ends far below it


def iou(first, second):
    first, second = block_mask(first), block_mask(second)
    return (first & second).sum() / max((first | second).sum(), 1)


def replayed(world, observation, actions):
    world.reset(seed=0, options={"observation": observation})
    return [world.step(action) for action in actions]


def replay_table(worlds, takes):
    """`takes` are pairs of a run's observations and actions."""
    rows = []
    for name, world in (worlds | {"frozen picture": None}).items():
        ious = {16: [], 64: [], -1: []}
        for observations, actions in takes:
            pictures = [observations[0]["pixels"]] * len(observations)
            if world:
                pictures[1:] = [step[0]["pixels"] for step in replayed(world, observations[0], actions[:-1])]
            for step in (step for step in ious if step < len(pictures)):
                ious[step].append(iou(pictures[step], observations[step]["pixels"]))
        means = (f"{np.mean(series):.3f}" for series in ious.values())
        rows.append((name, *means, f"{np.median(ious[64]):.3f}", f"{stats.sem(ious[64]):.3f}"))
    print_table(("Block IoU", "Step 16", "Step 64", "Last step", "Median at 64", "Standard error"), rows)


def physics_take(scene, observation, actions):
    """The take, and the block's corners at each step, measured from the arena's middle."""
    scene.reset(options={"observation": observation})
    observations, corners = [observation | {"pixels": scene.render()}], [scene.block().world(CORNERS)]
    for action in actions[:-1]:
        observations.append(scene.step(action)[0])
        corners.append(scene.block().world(CORNERS))
    return (observations, actions), np.array(corners) - ARENA / 2 * (1 + 1j)


def wall_table(worlds, scene, takes):
    """People rarely touch a wall. So each take is also moved over, until its block would cross one."""
    groups = {"In the open": [], "Moved against a wall": []}
    for (start, *_), actions in (take for take in takes if len(take[1]) > 64):
        take, corners = physics_take(scene, start, actions[:65])
        if np.abs(corners.view(float)).max() < WALL - 20:
            groups["In the open"].append(take)
        for way in (1, -1, 1j, -1j):
            reach = (corners / way).real.max(axis=1)
            pixels = int(min(WALL - reach.max() + 25, WALL - reach[0] - 1) / PIXEL)
            step = pixels * np.array([way.real, way.imag], int)
            path = np.float32(np.vstack([start["agent_pos"], actions[:65]]) + step * PIXEL)
            if reach.max() + pixels * PIXEL > WALL + 8 and path.min() >= 0 and path.max() <= ARENA:
                moved = {"pixels": np.roll(start["pixels"], step, (1, 0)), "agent_pos": path[0]}
                groups["Moved against a wall"].append(physics_take(scene, moved, path[1:])[0])
    for name, group in groups.items():
        print(f"\n{name}: the first 64 steps of {len(group)} demonstrations, redone by the physics")
        replay_table(worlds, group)


def scripted_take(scene, seed):
    """Also whether it is sound: hard pushes can force the physics' own block through a wall."""
    observation, _ = scene.reset(seed=seed)
    steps, sound = [], True
    for step in islice(run(scene, scene.play(), observation), 201):
        corners = scene.block().world(CORNERS).view(float)
        steps.append(step)
        sound &= bool(corners.min() > -BREACH and corners.max() < ARENA + BREACH)
    return ([step.observation for step in steps], [step.action for step in steps]), sound


def broken(picture, fault, background, rng):
    picture, mask = picture.copy(), block_mask(picture)
    if fault == "doubled":
        shift = np.array(mask.shape) // 2 - np.array(ndimage.center_of_mass(mask), int)
        mask = mask | np.roll(mask, shift + rng.integers(-28, 29, 2), axis=(0, 1))
    else:
        hole = ndimage.binary_dilation(mask)
        picture[hole] = background[hole]
        blurred = ndimage.gaussian_filter(mask * 1.0, rng.uniform(2.5, 5))
        mask = blurred > (np.sort(blurred.ravel())[-mask.sum()] if fault == "melted" else 1)  # keeps its area
    picture[mask] = BLOCK_COLOURS[0]
    return picture


def raises_alarm(world, observation):
    try:
        return world.reset(options={"observation": observation})[1]["alarm"] is not None
    except WorldsimError:  # refused outright
        return True


def take_raises_alarm(world, observations, actions):
    start = observations[0]
    return raises_alarm(world, start) or any(step[4]["alarm"] for step in replayed(world, start, actions))


def alarm_table(world, takes):
    rng, middles = np.random.default_rng(0), [observations[100] for observations, _ in takes]
    background = np.median([moment["pixels"] for moment in middles], axis=0).astype(np.uint8)
    alarms = {
        "sound 200-step takes": [take_raises_alarm(world, *take) for take in takes],
        "sound pictures": [raises_alarm(world, moment) for moment in middles],
    }
    for fault in ("vanished", "melted", "doubled"):
        damaged = (
            moment | {"pixels": broken(moment["pixels"], fault, background, rng)} for moment in middles
        )
        alarms[f"pictures, block {fault}"] = [raises_alarm(world, moment) for moment in damaged]
    print_table(
        ("Alarms in", "Count", "Share"), [(k, len(v), f"{np.mean(v):.1%}") for k, v in alarms.items()]
    )


def whole_share(world, steps):
    """The share of pictures in which the block has its first area, within 15%."""
    checks = []
    for seed in range(10):
        observation, _ = world.reset(seed=seed)
        area = block_mask(observation["pixels"]).sum()
        for step in islice(run(world, explorer(world), observation), 99, steps, 100):
            checks.append(abs(block_mask(step.observation["pixels"]).sum() / area - 1) < 0.15)
    return np.mean(checks)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--world", default="pusht")
    parser.add_argument("--demonstrations", help="Push-T demonstrations, imported with --state 0,1")
    options = parser.parse_args()
    world, scene = make_env(options.world), make_env("physics:pusht")
    worlds = {options.world: world, "physics, from the picture": scene}
    if options.demonstrations:
        episodes = Dataset(options.demonstrations).episodes
        print(f"{len(episodes)} demonstrations")
        takes = [([*map(e.observation, range(len(e)))], e.read("action")) for e in episodes]
        replay_table(worlds, takes)
        print(f"With an alarm: {sum(take_raises_alarm(world, *take) for take in takes)}")
        wall_table(worlds, scene, takes)
    takes, sound = zip(*(scripted_take(scene, UNSEEN + index) for index in range(200)), strict=True)
    print("\n100 takes of scripted play")
    replay_table(worlds, takes[:100])
    print()
    alarm_table(world, list(compress(takes, sound)))
    print(f"\nBlock whole over ten runs of 6,000 steps: {whole_share(world, 6000):.1%}")


if __name__ == "__main__":
    main()
