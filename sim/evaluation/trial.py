"""A world on trial: every chosen episode replayed and measured, one at a time."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from itertools import count
from typing import TYPE_CHECKING

import numpy as np

from worldsim.recorders import Episode, WorldsimError
from worldsim.recorders.console import Progress
from worldsim.recorders.files import storable
from worldsim.recorders.spec import bounds
from worldsim.sim.evaluation.footage import Footage, Truth
from worldsim.sim.evaluation.replay import RefusedStart, Replay, Source, measure, measure_walk, replay
from worldsim.sim.evaluation.results import (
    METRICS,
    CameraResults,
    Curve,
    EpisodeResult,
    LeftOut,
    Results,
    Tally,
    horizons,
    scorecard,
)
from worldsim.sim.world import World

if TYPE_CHECKING:
    from worldsim.sim.evaluation.networks import Networks

FEW_EPISODES = 20  # in fewer, things that lie still may enter the background
MOST_BYTES = 4e9  # of pictures for one episode: the truth and each run


class Trial:
    def __init__(
        self,
        world: World,
        footage: Footage,
        episodes: dict[int, Episode],
        steps: int,
        seed: int,
        perceptual: bool = False,
    ) -> None:
        self.world, self.footage, self.episodes, self.seed = world, footage, episodes, seed
        self.steps = min(steps, max(map(footage.steps, episodes.values())))
        if not self.steps:
            raise WorldsimError(f"No chosen episode of {footage.dataset.path} has a second picture.")
        self._runs = 3 if world.data_spec.is_posed else 2
        step_bytes = (
            3 * (1 + self._runs) * sum(camera.height * camera.width for camera in world.data_spec.cameras)
        )
        if self.steps > (most := int(MOST_BYTES / step_bytes)):
            raise WorldsimError(f"{self.steps} steps of this world's pictures pass 4 GB. Use --steps {most}.")
        self._networks = _networks(self.steps) if perceptual else None
        self.backgrounds = footage.backgrounds()
        self._tallies: dict[str, dict[tuple[str, Source], Tally]] = {
            camera: defaultdict(partial(Tally, self.steps)) for camera in world.data_spec.camera_names
        }
        self._done: list[EpisodeResult] = []
        self._clipped = 0  # actions
        self._score_error = 0.0
        self._scored = np.zeros(2, bool)  # whether the data, and the world, ever gave a score

    def replay(self, number: int, stepped: Callable[[], None] = lambda: None) -> tuple[Truth, Replay]:
        truth = self.footage.truth(self.episodes[number], self.steps)
        return truth, replay(self.world, truth, self.seed + number, stepped)

    def run(self, progress: Progress) -> Results:
        refused, too_short = [], []
        for index, (number, episode) in enumerate(self.episodes.items()):
            left_out = partial(LeftOut, number=number, id=episode.id)
            if not (steps := min(self.footage.steps(episode), self.steps)):
                too_short.append(left_out(reason="It has no second picture."))
                continue
            shares = (done / len(self.episodes) for done in count(index, 1 / (self._runs * steps)))
            try:
                self._add(number, *self.replay(number, lambda: progress("Replaying", next(shares))))  # noqa: B023
            except RefusedStart as error:
                refused.append(left_out(reason=str(error)))
        if not self._done:
            first = refused[0]
            raise WorldsimError(f"The world refused every start. Episode {first.number}: {first.reason}")
        progress("Replaying", 1)
        return self._results(refused, too_short)

    def _add(self, number: int, truth: Truth, replayed: Replay) -> None:
        psnrs = []
        for camera, film, background in zip(self._tallies, replayed.films, self.backgrounds, strict=True):
            measures = measure(film, background)
            if film.back is not None:
                measures |= measure_walk(film, truth.states, self.world.data_spec.cameras[0].lens)
            if self._networks:
                measures |= self._networks.measure(camera, film)
            for key, values in measures.items():
                self._tallies[camera][key].add(values)
            psnrs.append(measures["psnr", "world"])
        low, high = bounds(self.world.data_spec.action)
        self._clipped += int(((truth.actions < low) | (truth.actions > high)).any(axis=1).sum())
        self._score_error += float(np.abs(replayed.scores - truth.scores).sum())
        self._scored |= [truth.scores.any(), replayed.scores.any()]
        episode, psnr = self.episodes[number], round(float(np.mean(psnrs)), 3)
        self._done.append(
            EpisodeResult(
                number=number, id=episode.id, task=episode.task, steps=len(truth.actions), psnr=psnr
            )
        )

    def _results(self, refused: list[LeftOut], too_short: list[LeftOut]) -> Results:
        lengths = np.bincount([episode.steps for episode in self._done])
        by_step = lengths[::-1].cumsum()[::-1][1:].tolist()
        cameras = {}
        for name, tallies in self._tallies.items():
            curves: dict[str, dict[Source, Curve]] = {metric: {} for metric in METRICS}
            for (metric, source), tally in tallies.items():
                curves[metric][source] = tally.curve(len(by_step))
            cameras[name] = CameraResults(
                curves={metric: found for metric, found in curves.items() if found},
                fid=self._networks.fid(name) if self._networks else {},
            )
        card = scorecard(cameras, by_step)
        if self._scored.all():
            card["score_error"] = round(self._score_error / sum(by_step), 3)
        if refused:  # or a world could look better by refusing what is hard
            card["refused_starts"] = len(refused)
        return Results(
            world=self.world.origin.world or "",
            weights=self.world.origin.weights,
            dataset=storable(str(self.footage.dataset.path)),
            seed=self.seed,
            scorecard=card,
            notes=self._notes(sum(by_step)),
            refused=refused,
            too_short=too_short,
            episodes=self._done,
            episodes_by_step=by_step,
            cameras=cameras,
        )

    def _notes(self, actions: int) -> list[str]:
        notes, weights = list(self.footage.notes), self.world.origin.weights
        for name, background in zip(self.world.data_spec.camera_names, self.backgrounds, strict=True):
            if background is None:
                notes.append(f"Camera {name} has no steady background, so overlap is not measured for it.")
        if len(self.footage.dataset) < FEW_EPISODES and any(b is not None for b in self.backgrounds):
            notes.append(
                f"The dataset has under {FEW_EPISODES} episodes, so its background and overlap are rough."
            )
        if self._clipped:
            notes.append(f"{self._clipped} of {actions} actions were clipped to the world's bounds.")
        if weights and (own := sum(self.episodes[e.number].origin.weights == weights for e in self._done)):
            notes.append(f"{own} of the episodes were recorded in this world, so they do not test it.")
        return notes + (self._networks.notes if self._networks else [])


def _networks(steps: int) -> "Networks":
    from worldsim.sim.evaluation.networks import Networks  # it loads torch

    return Networks(horizons(steps))
