"""Learning the object's shape with no poses given: the shape and the poses are fitted to each other in turn.

The first shape is the object's mean over all spins. Where each picture sticks out of that gives a first
guess at its spin. Then the pictures that agree best with the shape teach it, more of them in each round.
"""

import torch
from torch import Tensor

from worldsim.sim.particles.stereo.palette import CLEAR, glimpse
from worldsim.sim.particles.stereo.poses import joined, levelled, spun, upright
from worldsim.sim.particles.stereo.tracker import Sights, Tracker
from worldsim.sim.training.optimise import Course
from worldsim.sim.training.particles.stages import Samples
from worldsim.sim.training.particles.stereo.discovery import Findings
from worldsim.sim.training.particles.stereo.shaping import ShapeLesson
from worldsim.sim.training.workshop import Workshop

PLAIN = 500  # of the samples come first: those with the least of the robot near the object
ROUGH_VIEWS = 300
GROWING = ((0.4, 150), (0.7, 200), (0.9, 250), (0.9, 300))  # the share of the pictures, and steps
# How low the object's third axis may point, and steps. Until its underside has been seen aslant, an object
# that lies on its side fits as well the wrong way round.
POLISHING = ((0.7, 300), (0.4, 300), (0.25, 300), (-1, 400), (-1, 700))
STEPS_A_SECOND = 15  # a machine that is slower than this takes fewer
UPRIGHT = 0.9  # the height of the object's third axis
DOUBT = 0.035  # below the usual fit


class Reconstruction:
    def __init__(self, workshop: Workshop, found: Findings, samples: Samples) -> None:
        self._workshop, self._found, self._samples = workshop, found, samples
        self._glimpse = glimpse(found.palette, samples.frames, float(found.radius))
        self._round = 0
        self.lesson = ShapeLesson(found)

    def run(self) -> None:
        clear = torch.from_numpy(self._glimpse.squares[:, :, CLEAR].mean(axis=(2, 3)).min(axis=1))
        plain = clear.argsort(descending=True)[: min(PLAIN, len(clear) // 2)]
        poses = upright(Sights.of(self._glimpse, self.lesson.matrices().detach()).places[plain])
        for _ in range(2):
            spins = spun(2 * torch.pi * torch.rand(8 * len(plain)))
            self._teach(plain.repeat(8), joined(poses[:, :3].repeat(8, 1), spins), 150)
            tracker, sights = self._tracker()
            poses, round_fit, *_ = tracker.align(sights.at(plain), poses, 0, 6)
        x, y, _ = tracker.excess(sights.at(plain), poses).T
        ranks = torch.hypot(x, y).argsort(descending=True)
        lopsided = ranks[len(ranks) // 20 : len(ranks) // 2]  # the first may have tumbled
        self._teach(plain[lopsided], joined(poses[:, :3], spun(torch.atan2(y, x)))[lopsided], 200, growth=0.5)
        for share, steps in GROWING:
            tracker, sights = self._tracker()
            near = levelled(tracker.locate(sights.at(plain), 0).poses)
            poses, fit, *_ = tracker.align(sights.at(plain), near, 0, 2)
            merit = fit - round_fit if share < 0.8 else fit
            best = merit.argsort(descending=True)[: int(share * len(plain))]
            self._teach(plain[best], poses[best], steps, growth=0.3)
        self._polish()

    def _polish(self) -> None:
        match = None
        for lowest, steps in POLISHING:
            tracker, sights = self._tracker()
            match = tracker.align(sights, match.poses, 4) if match else tracker.locate(sights, 0)
            doubt = float(match.fit.median()) - DOUBT
            unsure = ((match.fit < doubt + DOUBT / 2) | (match.poses[:, 11] < UPRIGHT)).nonzero()[:, 0]
            if len(unsure := unsure[: len(match.fit) // 10]):
                match.improve(unsure, tracker.locate(sights.at(unsure), doubt, lowest=lowest), margin=-1)
            kept = with_tumbled_stressed(
                match.poses, (match.fit > doubt - 3 * DOUBT) & (match.poses[:, 11] > lowest)
            )
            self._teach(kept, match.poses[kept], steps)

    def _tracker(self) -> tuple[Tracker, Sights]:
        matrices, to_glow = self.lesson.matrices().detach(), torch.from_numpy(self._found.to_glow)
        return Tracker(self.lesson.solid, matrices, to_glow, ROUGH_VIEWS), Sights.of(self._glimpse, matrices)

    def _teach(self, moments: Tensor, poses: Tensor, steps: int, growth: float = 0.0) -> None:
        self._round += 1
        self.lesson.show(self._samples, moments, poses, growth)
        course = Course(self.lesson, self.lesson, 0.04, steps / STEPS_A_SECOND, steps)
        self._workshop.teach(f"Shape {self._round}", course)


def with_tumbled_stressed(poses: Tensor, sound: Tensor) -> Tensor:
    """The sound moments. Those that show the object's underside are rare, so they come several times."""
    return torch.repeat_interleave(sound * (1 + 7 * (poses[:, 11] < UPRIGHT)))
