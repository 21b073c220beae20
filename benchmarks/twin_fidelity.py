"""How true a learned world is to the scene that it was trained on, judged by the scene's masks.

python benchmarks/twin_fidelity.py WORLD [--episodes 100] [--animation FILE.gif]
"""

import argparse
from itertools import islice

import numpy as np
from PIL import Image

from worldsim.recorders import WorldsimError
from worldsim.recorders.console import print_table
from worldsim.sim import make_env
from worldsim.sim.evaluation.pixels import overlap
from worldsim.sim.physics.masks import object_mask
from worldsim.sim.rollout import named_policy, run

UNSEEN = 100_000  # the first seed; the shipped worlds' play ends far below it
STEPS = 64
TASK_STEPS = 600
LEFT_ALONE = 200  # steps


def twins(name):
    world = make_env(name)
    return world, make_env(f"physics:{world.data_spec.robot_type}")


def picture(observation):
    """All cameras, side by side."""
    pixels = observation["pixels"]
    return np.hstack(list(pixels.values())) if isinstance(pixels, dict) else pixels


def iou(first, second):
    return overlap(object_mask(picture(first)), object_mask(picture(second)))


def take(world, policy, seed, steps):
    return list(islice(run(world, named_policy(world, policy), world.reset(seed=seed)[0]), steps))


def replayed(world, steps):
    """The world's observations and scores, open loop from the first of a scene's steps."""
    world.reset(seed=0, options={"observation": steps[0].observation})
    return [world.step(step.action)[:2] for step in steps[:-1]]


def replay_figures(world, steps):
    """IoU at the end, the same for a frozen picture, and the score's mean error. None if refused."""
    try:
        ours = replayed(world, steps)
    except WorldsimError:
        return None
    last = steps[-1].observation
    error = np.mean([abs(score - step.score) for (_, score), step in zip(ours, steps, strict=False)])
    return iou(ours[-1][0], last), iou(steps[0].observation, last), error


def replay_table(world, scene, episodes):
    figures = {"play": [], "play, from step 64": [], "demonstrator": []}
    for seed in range(UNSEEN, UNSEEN + episodes):
        play = take(scene, "play", seed, 2 * STEPS + 1)
        takes = play[: STEPS + 1], play[STEPS:], take(scene, "demonstrator", seed, STEPS + 1)
        for series, steps in zip(figures.values(), takes, strict=True):
            series.append(replay_figures(world, steps))
    rows = [
        (name, series.count(None), *(f"{m:.3f}" for m in np.nanmean(list(filter(None, series)), axis=0)))
        for name, series in figures.items()
    ]
    print_table(("Open loop", "Starts refused", f"IoU at step {STEPS}", "Frozen", "Score error"), rows)


def successes(world, scene, episodes):
    """From the scene's starts."""
    count = 0
    for seed in range(UNSEEN, UNSEEN + episodes):
        start = scene.reset(seed=seed)[0]
        if world is not scene:
            world.reset(seed=seed, options={"observation": start})
        steps = islice(run(world, named_policy(world, "demonstrator"), start), TASK_STEPS)
        count += any(step.success for step in steps)
    return count


def stillness(world, episodes):
    """The share of runs in which no pixel of an object changes while the robot waits, after some play."""
    still = []
    for seed in range(episodes):
        held = take(world, "play", seed, 1 + 7 * seed % 100)[-1].action
        state = [world.step(held) for _ in range(10)][-1][0]["agent_pos"]
        first, *_, last = (object_mask(picture(world.step(state)[0])) for _ in range(LEFT_ALONE))
        still.append((first == last).all())
    return np.mean(still)


def animate(world, scene, path):
    """The scene on the left and the world on the right, given the same actions."""
    frames = []
    for policy, seed in (("demonstrator", UNSEEN), ("play", UNSEEN + 1)):
        steps = take(scene, policy, seed, 91)
        steps = steps[: next((n + 6 for n, step in enumerate(steps) if step.success), None)]
        for step, (ours, _) in zip(steps[1:], replayed(world, steps), strict=True):
            theirs = picture(step.observation)
            frames.append(np.hstack([theirs, np.full((len(theirs), 4, 3), 255, np.uint8), picture(ours)]))
    palette = Image.fromarray(np.vstack(frames[::10])).quantize(255, Image.Quantize.MAXCOVERAGE, kmeans=3)
    first, *rest = (Image.fromarray(f).quantize(palette=palette, dither=Image.Dither.NONE) for f in frames)
    first.save(path, save_all=True, append_images=rest, duration=100, loop=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("world")
    parser.add_argument("--episodes", type=int, default=100)
    parser.add_argument("--animation", help="write one to this GIF, and measure nothing")
    options = parser.parse_args()
    world, scene = twins(options.world)
    if options.animation:
        return animate(world, scene, options.animation)
    replay_table(world, scene, options.episodes)
    half = options.episodes // 2
    ours, theirs = (successes(env, scene, half) for env in (world, scene))
    print(f"The demonstrator's successes of {half}: {ours} in the world, {theirs} in the scene")
    print(f"Runs in which untouched objects stay exactly still: {stillness(world, half):.0%}")
    return None


if __name__ == "__main__":
    main()
