"""Teaching the beads' dynamics. The encoder gives beads in no order, so the loss matches them up."""

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from worldsim.sim.arrays import Array, as_complex
from worldsim.sim.controls import effector_pixels
from worldsim.sim.description import Description
from worldsim.sim.particles.beads.dynamics import Dynamics
from worldsim.sim.particles.beads.graph import LINK
from worldsim.sim.training.optimise import draw
from worldsim.sim.training.particles.beads.room import room_map
from worldsim.sim.training.particles.tracks import Tracks

BATCH = 24
SURE = 0.97  # of the best fits, below which a bead may be misplaced
SURVEYED = 1_000_000  # edges


class MotionLesson:
    """A loss for `optimise`. Making it gives the dynamics their first weights."""

    def __init__(self, dynamics: Dynamics, tracks: Tracks, description: Description) -> None:
        self._dynamics, self._beads = dynamics, dynamics.design.particles
        effectors, targets = (
            as_complex(effector_pixels(description.effectors, part)) for part in (tracks.state, tracks.action)
        )
        places = np.hstack([as_complex(tracks.poses), effectors])
        sure = tracks.fit >= SURE * np.median(tracks.fit)
        rows = tracks.runs(2)
        rows = rows[sure[rows] & sure[rows + 1]]
        self._places, self._targets = torch.from_numpy(places), torch.from_numpy(targets)
        camera = description.spec.cameras[0]
        self._survey_room(places[sure], targets[sure], (camera.height, camera.width))
        self._survey_edges(self._places[sure])
        went, asked = (np.abs(to - effectors[rows]) for to in (effectors[rows + 1], targets[rows]))
        pulls = np.quantile(went / (asked + 1e-6), 0.75, axis=0).clip(0.02, 0.99)
        speeds = np.quantile(went, 0.999, axis=0) + 0.1
        dynamics.first_drive[:] = torch.tensor(np.array([-np.log(1 - pulls), speeds]))
        spread = np.abs(np.diff(np.sort(tracks.poses, axis=1), axis=0)).sum(axis=(1, 2))  # whatever the order
        self._rows, self._odds = (
            torch.from_numpy(rows),
            torch.from_numpy(np.cumsum(0.1 + spread[rows].clip(0, 4))),
        )

    def _survey_room(self, places: Array, targets: Array, size: tuple[int, int]) -> None:
        design, beads = self._dynamics.design, places[:, : self._beads]
        if design.link:
            between = beads[:, :-1, None] + np.diff(beads)[..., None] * np.linspace(0, 1, 6, endpoint=False)
            beads = np.hstack([between.reshape(len(beads), -1), beads[:, -1:]]).astype(np.complex64)
        maps = [room_map(beads if design.link else beads.reshape(-1, 1), design.radius, size)]
        for path, wanted, radius in zip(
            places[:, self._beads :].T, targets.T, design.effector_radii, strict=True
        ):
            maps.append(room_map(path[:, None], radius, size, wanted))
        self._dynamics.graph.room[0] = torch.from_numpy(np.concatenate(maps, axis=1))

    def _survey_edges(self, places: Tensor) -> None:
        """Each kind's knots start at the shortest lengths that are usual for it."""
        graph, knots = self._dynamics.graph, self._dynamics.first_knots
        for kind in set(graph.kinds[: graph.pairs].tolist()):
            mine = graph.kinds == kind
            some = places[:: 1 + len(places) * int(mine.sum()) // SURVEYED]
            lengths = graph.read(some, graph.edges(some, mine[:, None].expand(-1, len(some)))).length
            shortest = lengths.reshape(-1, len(some)).amin(dim=0).quantile(0.002)
            knots[kind] = lengths.median() if kind == LINK else lengths[lengths < shortest + 0.5].median()
        knots[LINK + 1 :, 1] -= 0.1

    def errors(self, rows: Tensor) -> Tensor:
        """(row, node) in pixels, one step on."""
        ours, truth = self._dynamics(self._places[rows], self._targets[rows])[0], self._places[rows + 1]
        beads, effectors = truth[:, : self._beads], truth[:, self._beads :]
        apart = (ours.detach()[:, : self._beads, None] - beads[:, None]).abs().nan_to_num()
        if self._dynamics.design.link:
            forward, backward = (part.diagonal(dim1=1, dim2=2).sum(dim=1) for part in (apart, apart.flip(2)))
            beads = torch.where((forward < backward)[:, None], beads, beads.flip(1))
        else:
            beads = beads.gather(1, torch.from_numpy(np.array([linear_sum_assignment(a)[1] for a in apart])))
        errors: Tensor = (ours - torch.cat([beads, effectors], dim=1)).abs()
        return errors

    def __call__(self, done: float) -> Tensor:
        """It grows ever more slowly, because a heap can give either way."""
        errors = self.errors(self._rows[draw(self._odds, BATCH)])
        return (errors.mean(dim=1) + 0.03).log().mean()
