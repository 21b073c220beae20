"""A script that does the task from what the cameras show."""

import numpy as np

from worldsim.sim.policies import Look
from worldsim.sim.scenes.grasp.geometry import HIGH, LOW, ON_PLATE, PLATE, PLATE_HEIGHT, find_mug
from worldsim.sim.scenes.grasp.moves import GRIP, HOLDING, OPEN, Actions, Gripper


def demonstrator(look: Look, rng: np.random.Generator) -> Actions:
    gripper = Gripper(look()["agent_pos"])
    gripper.pace = rng.uniform(0.7, 1.1)
    while True:
        yield from gripper.rise()
        mug = find_mug(look())
        if mug is None:  # hidden by the hand, or lost
            yield from gripper.move(rng.uniform(LOW[:2], HIGH[:2]), HIGH[2])
        elif np.linalg.norm(mug[:2] - PLATE) > 0.8 * ON_PLATE:
            yield from gripper.move(mug[:2], HIGH[2] - 15, OPEN)
            better = find_mug(look())  # from here, the hand hides none of it
            yield from gripper.take((mug if better is None else better)[:2], GRIP)
            if look()["agent_pos"][3] > HOLDING:
                yield from gripper.move(height=GRIP + 40)
                yield from gripper.put(PLATE, GRIP + PLATE_HEIGHT + 1)
            yield from gripper.move(opening=OPEN)
        yield from gripper.pause(1)
