"""Teaching the painter its shadows and its robot, on pictures in which the object's pose is known."""

from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from worldsim.sim.accelerator import has_bf16
from worldsim.sim.arrays import Array
from worldsim.sim.particles.sight import foreground
from worldsim.sim.particles.stereo import rig
from worldsim.sim.particles.stereo.painter import NEAREST, OUTLINE_RADII, Layer, Painter, composed
from worldsim.sim.particles.stereo.palette import CLEAR, COVER, bins
from worldsim.sim.particles.stereo.poses import split
from worldsim.sim.training.particles.stages import Samples
from worldsim.sim.training.particles.stereo.discovery import Findings

SHADOW_MOMENTS, SHADOW_PIXELS = 32, 48  # in a batch, and for each of their cameras
ROBOT_PIXELS, ROBOT_BATCH = 512, 2048  # kept of each picture, and in a batch for each camera
PLAIN_ODDS = 0.07  # of a pixel in the robot's reach, beside one on its sharpest edges


def robot_reach(found: Findings, samples: Samples) -> Tensor:
    """(camera, pixel, 2): from the hand's pixel to those at which the robot was seen, with padding."""
    height, width = found.backgrounds.shape[1:3]
    hands = rig.project(torch.from_numpy(found.hand_matrices), torch.from_numpy(samples.states[:, :3]))
    corners = hands.floor().long().numpy().clip(-height // 2, [width, height])
    lists = []
    for frames, background, anchors in zip(samples.frames, found.backgrounds, corners, strict=True):
        side = 2 * max(height, width)
        counts = np.zeros((2 * side, 2 * side), np.uint16)
        for frame, (x, y) in zip(frames, side - anchors, strict=True):
            is_robot = (found.palette[CLEAR].take(bins(frame)) == 0) & (foreground(frame, background) == 1)
            counts[y : y + height, x : x + width] += is_robot
        often = cv2.morphologyEx((counts > 0).astype(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
        lists.append(
            torch.from_numpy(np.argwhere(cv2.dilate(often, np.ones((3, 3), np.uint8)))).flip(1) - side
        )
    return torch.nn.utils.rnn.pad_sequence(lists, batch_first=True, padding_value=-2 * side).float()


class _Pixels(NamedTuple):
    """Each is (moment, camera, pixel, channel)."""

    at: Tensor
    colour: Tensor
    rays: Tensor
    behind: Tensor  # the background in its shadows


class Pictures:
    """Samples, with the object's pose in each."""

    def __init__(self, painter: Painter, palette: Array, samples: Samples, poses: Tensor) -> None:
        self.painter, self.palette, self.frames = painter, palette, samples.frames
        self.poses, self.states = poses, torch.from_numpy(samples.states)
        self.field, self._to_rays = painter.solid.field().detach(), rig.inverted(painter.matrices)[1]

    def read(self, moments: Tensor, at: Tensor) -> _Pixels:
        painter, shadows = self.painter, self.painter.shadows
        at = at.floor().clamp(torch.tensor(0), torch.tensor([painter.width, painter.height]) - 1)
        (x, y), cameras = at.long().unbind(dim=3), torch.arange(len(self.frames))[:, None]
        colours = [torch.from_numpy(f)[moments[:, None], y[:, c], x[:, c]] for c, f in enumerate(self.frames)]
        index, rays = (cameras, y * painter.width + x), rig.rays(self._to_rays, at + 0.5)
        floor = shadows.floor_points(painter.eyes[:, None], rays, shadows.relief[index]).flatten(1, 2)
        places, rotations = split(self.poses[moments])
        offsets = shadows.along_light(floor - places[:, None])
        near = (offsets.norm(dim=2) < painter.solid.radius).nonzero(as_tuple=True)
        thing = torch.zeros(floor.shape[:2])
        if len(near[0]):
            thing = thing.index_put(
                near, painter.thing_shadow(self.field, offsets[near][:, None], rotations[near[0]])[:, 0]
            )
        robot = painter.robot_shadow(shadows.along_light(floor - painter.hand(self.states[moments, None])))
        behind = shadows.fall(painter.backgrounds[index].reshape(-1, 3).T, thing.flatten(), robot.flatten())
        return _Pixels(at + 0.5, torch.stack(colours, dim=1), rays, behind.T.reshape(rays.shape))

    def shadow_loss(self, done: float) -> Tensor:
        painter, moments = self.painter, torch.randint(len(self.poses), (SHADOW_MOMENTS,))
        with torch.no_grad():
            casters = torch.stack([self.poses[moments, :3], painter.hand(self.states[moments])], dim=1)
            under = casters - painter.shadows.light() * (casters[..., 2:] - painter.shadows.floor)
            spans = painter.solid.radius * torch.tensor([1, OUTLINE_RADII])[:, None, None]
            around = (
                (2 * torch.rand(SHADOW_MOMENTS, 2, SHADOW_PIXELS, 3) - 1) * spans * torch.tensor([1, 1, 0])
            )
            at = rig.project(painter.matrices, (under[:, :, None] + around).flatten(1, 2)[:, None])
        pixels = self.read(moments, at)
        read = torch.from_numpy(self.palette[:, bins(pixels.colour.numpy())])
        error = (pixels.behind - pixels.colour / 255).square().sum(dim=3)
        misfit = (((read[CLEAR] == 255) & (read[COVER] < 20)) * (error + 0.03**2).sqrt()).mean()
        return misfit + 2e-4 * painter.shadows.relief.square().mean()


class RobotLesson:
    """A loss for `optimise`."""

    @torch.no_grad()
    def __init__(self, pictures: Pictures) -> None:
        self._pictures, self._quick = pictures, has_bf16(torch.device("cpu"))
        parts = [self._gather(moments) for moments in torch.split(torch.arange(len(pictures.poses)), 16)]
        self._table = torch.cat(parts).transpose(0, 1).flatten(1, 2)  # (camera, pixel, channel)

    def __call__(self, done: float) -> Tensor:
        pictures, losses = self._pictures, []
        for camera, table in enumerate(self._table):
            rows = torch.randint(len(table), (ROBOT_BATCH,))
            at, colour, behind, thing = torch.split(table[rows].T.float(), [2, 3, 3, 5])
            robot = pictures.painter.robot(camera, at.T, pictures.states[rows // ROBOT_PIXELS], self._quick)
            error = (composed(behind, Layer.of(thing), robot) - colour).square().sum(dim=0)
            losses.append((error + 0.05**2).sqrt().mean() + 1e-3 * robot.cover.mean())
        return torch.stack(losses).mean()

    def _gather(self, moments: Tensor) -> Tensor:
        """Pixels in the robot's reach, most of them on edges, with all that is known of them."""
        pictures, painter = self._pictures, self._pictures.painter
        states, poses = pictures.states[moments], pictures.poses[moments]
        at = rig.project(painter.hand_matrices, states[:, None, None, :3]).floor() + painter.reach
        within = at.clamp(torch.tensor(0), torch.tensor([painter.width, painter.height]) - 1)
        edges = torch.from_numpy(
            np.stack([self._edges(frames[moments.numpy()]) for frames in pictures.frames], axis=1)
        )
        odds = edges.gather(2, (within[..., 1] * painter.width + within[..., 0]).long()) + PLAIN_ODDS
        chosen = torch.multinomial(
            (odds * (at == within).all(dim=3) + 1e-9).flatten(0, 1), ROBOT_PIXELS, True
        )
        pixels = pictures.read(moments, at.take_along_dim(chosen.reshape(*at.shape[:2], -1, 1), dim=2))
        thing = torch.zeros(*pixels.at.shape[:3], 5)
        apart = (pixels.at - rig.project(painter.matrices, poses[:, None, None, :3])).norm(dim=3)
        # Only the pixels that are nearest to the object can show it.
        near = apart.topk(
            max(int((apart < NEAREST * painter.solid.radius).sum(dim=2).max()), 1), largest=False
        ).indices
        rays = pixels.rays.take_along_dim(near[..., None], dim=2)
        layer = painter.thing(pictures.field, rays, poses)
        thing.scatter_(2, near[..., None].expand_as(layer), layer)
        return torch.cat([pixels.at, pixels.colour / 255, pixels.behind, thing], dim=3).half()

    def _edges(self, frames: Array) -> Array:
        """(moment, pixel), from 0 to 1, where the robot shows."""
        tall, cross = frames.reshape(-1, *frames.shape[2:]), np.ones((3, 3), np.uint8)
        near_robot = cv2.erode(self._pictures.palette[CLEAR].take(bins(tall)), cross) == 0
        steepness = cv2.cvtColor(cv2.morphologyEx(tall, cv2.MORPH_GRADIENT, cross), cv2.COLOR_RGB2GRAY)
        return np.asarray(near_robot * (0.15 + np.minimum(steepness, 50) / np.float32(60))).reshape(
            len(frames), -1
        )
