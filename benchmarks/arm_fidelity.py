"""A world that was trained on `physics:arm`, open loop.

python benchmarks/arm_fidelity.py WORLD DATASET [PNG]

`eval-world` counts the arm among the moving things, and it is most of them. This also finds the three loose
objects in the front camera by colour, and scores them alone. The PNG gets rollouts, each below its truth.
"""

import sys

import cv2
import numpy as np

from worldsim.recorders import Dataset
from worldsim.recorders.console import print_table
from worldsim.recorders.framing import Framing
from worldsim.sim import make_env
from worldsim.sim.evaluation.footage import Footage
from worldsim.sim.evaluation.pixels import overlap
from worldsim.sim.evaluation.replay import measure
from worldsim.sim.evaluation.trial import Trial

HUES = (1, 146, 267)  # of the cube, the puck and the brick, in degrees
STEPS, SHOWN = (0, 8, 16, 32, 48, 64), 4


def objects(frame):
    hue, saturation, value = np.moveaxis(
        cv2.cvtColor(frame.astype(np.float32) / 255, cv2.COLOR_RGB2HSV), -1, 0
    )
    return np.stack(
        [(abs((hue - own + 180) % 360 - 180) < 15) & (saturation > 0.45) & (value > 0.2) for own in HUES]
    )


def main(name, dataset, picture=None):
    world = make_env(name)
    footage = Footage(Dataset(dataset), world.data_spec, Framing())
    trial, figures, strips = Trial(world, footage, footage.choose(None, None), STEPS[-1], 0), [], []
    for number in trial.episodes:
        front, wrist = trial.replay(number)[1].films
        seen, close = measure(front, trial.backgrounds[0]), measure(wrist, None)
        truth, ours = (np.stack([objects(frame) for frame in side[list(STEPS)]]) for side in front[:2])
        figures.append(
            {
                "Moving things, IoU": seen["moving_iou", "world"],
                "  frozen frame": seen["moving_iou", "frozen"],
                "Front PSNR": seen["psnr", "world"],
                "  cost of shuffling": seen["action_gain", "world"],
                "Wrist PSNR": close["psnr", "world"],
                "  cost of shuffling ": close["action_gain", "world"],
            }
        )
        figures[-1] = {title: values[np.array(STEPS[1:]) - 1] for title, values in figures[-1].items()} | {
            "Objects alone, IoU": list(map(overlap, truth[1:], ours[1:])),
            "  frozen frame ": [overlap(mask, truth[0]) for mask in truth[1:]],
            "  area, over the truth's": ours[1:].sum((1, 2, 3)) / np.maximum(truth[1:].sum((1, 2, 3)), 1),
        }
        if len(strips) < 2 * SHOWN:
            strips += [np.hstack([*front[side][list(STEPS)], *wrist[side][list(STEPS)]]) for side in (0, 1)]
    rows = [
        (title, *(f"{x:.2f}" for x in np.nanmean([f[title] for f in figures], axis=0)))
        for title in figures[0]
    ]
    print_table((f"Step, in {len(figures)} episodes", *map(str, STEPS[1:])), rows)
    if picture:
        cv2.imwrite(picture, np.vstack(strips)[..., ::-1])


if __name__ == "__main__":
    main(*sys.argv[1:])
