"""Running one episode's actions in a world, open loop, and measuring each step."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from worldsim.recorders import WorldsimError
from worldsim.recorders.spec import Frame, Lens, Vector
from worldsim.sim.arrays import Array
from worldsim.sim.evaluation.footage import Truth
from worldsim.sim.evaluation.pixels import mse, overlap, psnr, sharpness, ssim, uiqi
from worldsim.sim.particles.sight import things
from worldsim.sim.world import World

# What is compared with the truth: the world, the first frame kept for ever, or the world on shuffled actions.
# The truth itself is a source for measures that need no comparison.
Source: TypeAlias = Literal["world", "frozen", "shuffled", "truth"]
Measures: TypeAlias = dict[tuple[str, Source], Array]  # one value a step, or NaN where there is none


class RefusedStart(WorldsimError):
    """The world cannot start from an episode's first observation."""


class Film(NamedTuple):
    """One camera of a replay. Each is (steps + 1, height, width, 3), and begins with the true start."""

    truth: Frame
    world: Frame
    shuffled: Frame
    back: Frame | None = None  # for a camera: the world on its way back, from the end to the start


class Replay(NamedTuple):
    films: list[Film]
    scores: Vector  # (steps,) as the world predicts them


def replay(world: World, truth: Truth, seed: int, stepped: Callable[[], None] = lambda: None) -> Replay:
    """Both runs draw the same noise, so they differ by their actions alone."""
    try:
        world.reset(seed=seed, options=truth.start(world))
    except WorldsimError as error:
        raise RefusedStart(str(error)) from error
    mark = world.snapshot()

    def run(actions: Vector) -> tuple[list[Frame], Vector]:
        films = [np.repeat(frames[:1], len(frames), axis=0) for frames in truth.frames]
        scores = np.empty(len(actions), np.float32)
        for step, action in enumerate(actions):
            observation, scores[step], *_ = world.step(action)
            for film, frame in zip(films, world.data_spec.checked_observation(observation)[0], strict=True):
                film[step + 1] = frame
            stepped()
        return films, scores

    predicted, scores = run(truth.actions)
    back = run(-truth.actions[::-1])[0][0] if world.data_spec.is_posed else None
    world.restore(mark)
    shuffled, _ = run(np.random.default_rng(seed).permutation(truth.actions))
    first, *others = map(Film, truth.frames, predicted, shuffled)
    return Replay([first._replace(back=back), *others], scores)


def measure(film: Film, background: Frame | None) -> Measures:
    truth = film.truth[1:]
    sources: dict[Source, Frame] = {
        "world": film.world[1:],
        "frozen": np.broadcast_to(film.truth[0], truth.shape),
        "shuffled": film.shuffled[1:],
    }
    measures: Measures = {}
    for source, frames in sources.items():
        # The shuffled run is there for its PSNR and overlap, so it is spared the slow measures.
        for metric in (mse, psnr) if source == "shuffled" else (mse, psnr, ssim, uiqi):
            measures[metric.__name__, source] = _array(map(metric, truth, frames))
        if background is not None:
            mask = partial(things, background=background)
            measures["moving_iou", source] = _array(map(overlap, map(mask, truth), map(mask, frames)))
    measures["action_gain", "world"] = measures["psnr", "world"] - measures["psnr", "shuffled"]
    return measures


def measure_walk(film: Film, poses: Vector, lens: Lens | None) -> Measures:
    """Revisits are counted in steps back, so the later ones are of places that were left longer ago."""
    from worldsim.sim.evaluation.odometry import pose_errors  # it loads SciPy

    assert film.back is not None
    measures: Measures = {("revisit_psnr", "world"): _array(map(psnr, film.world[-2::-1], film.back[1:]))}
    sources: dict[Source, Frame] = {"world": film.world, "truth": film.truth}
    for source, frames in sources.items():
        measures["sharpness", source] = _array(map(sharpness, frames[1:]))
        if lens:
            turns, moves = pose_errors(frames, poses.astype(float), lens)
            measures["rotation_error", source], measures["translation_error", source] = turns, moves
    return measures


def _array(values: Iterable[float]) -> Array:
    return np.fromiter(values, np.float64)
