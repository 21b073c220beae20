"""What the trainings of flat scenes share: the effectors are places in the picture, and go where told."""

import numpy as np

from worldsim.recorders import Spec, WorldsimError
from worldsim.sim.arrays import Array
from worldsim.sim.particles.design import LARGEST_PICTURE, MOST_EFFECTORS
from worldsim.sim.training.particles.tracks import Tracks

LEAST_PULL = 0.02


def require_shape(spec: Spec) -> None:
    camera, size = spec.cameras[0], len(spec.action)
    if len(spec.cameras) > 1:
        names = ", ".join(spec.camera_names)
        raise WorldsimError(f"Particles need one fixed camera. Choose one of {names} with --cameras.")
    if max(camera.height, camera.width) > LARGEST_PICTURE:
        raise WorldsimError(f"Camera {camera} is over {LARGEST_PICTURE} pixels a side. Lower --size.")
    if size != len(spec.state) or size % 2 or size > 2 * MOST_EFFECTORS:
        raise WorldsimError(
            f"Particles need a state and an action that both hold x and y for 1 to {MOST_EFFECTORS} "
            f"effectors. This dataset's have {len(spec.state)} and {size} dimensions."
        )


def require_positions(spec: Spec, tracks: Tracks) -> None:
    pulls = robot_response(tracks)[2:].sum(axis=0)  # the share of the way to its action that a step goes
    for dimension, pull in zip(spec.action, pulls, strict=True):
        if pull < LEAST_PULL:
            raise WorldsimError(
                f"The robot's state does not go to where action {dimension.name!r} says. This model needs "
                "actions that are positions, in the state's order and units, and not speeds or changes."
            )


def robot_response(tracks: Tracks) -> Array:
    """(4, state): each dimension's next value from its earlier state, state, last action and action."""
    now = tracks.runs(3) + 1
    state, action = tracks.state.astype(float), tracks.action.astype(float)
    terms = np.stack([state[now - 1], action[now - 1], action[now]]) - state[now]
    response = []
    for given, change in zip(terms.T, (state[now + 1] - state[now]).T, strict=True):
        kept = np.ones(len(now), bool)
        for _ in range(4):  # leave out the steps on which the robot met its limits
            weights = np.linalg.lstsq(given[kept], change[kept], rcond=1e-5)[0]
            miss = np.abs(given @ weights - change)
            kept = miss <= np.quantile(miss, 0.9)
        response.append([weights[0], 1 - weights.sum(), *weights[1:]])
    return np.array(response, np.float32).T
