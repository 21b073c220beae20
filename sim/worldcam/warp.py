"""Carrying remembered pictures to a new pose, over the layout's surfaces."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from worldsim.recorders.spec import Lens
from worldsim.sim.worldcam.rays import inside, project, sample

PROBE = 3  # latent positions between the points by which witnesses are chosen
HIDDEN, ROUGHLY_HIDDEN = 0.02, 0.1  # the share by which depths may differ, at a pixel and at a probe
STEP = 0.15  # a change in depth of this share is an outline
# What a witness loses, in the logarithm of its weight:
BLUR = 3.5  # for each e-fold by which its pixel covers more of the surface than ours
ALIASING = 0.3  # and less
DRAWN, COPY = 12.0, 0.7  # for not being a real picture, and for each copy since then
UNSEEN = 30.0
REDRAWN = 0.5  # the blur from which a drawn picture is not enlarged, but drawn anew
UNHEEDED = 0.004  # a weight at which a witness is not read, as it could change a pixel by one level
LEAST_GAIN = 0.004  # for which one more witness is worth warping


class View(NamedTuple):
    """A finished frame. Its surface is 1 / depth, and how many copies each pixel is from a real one."""

    cameras: Tensor  # (1, 4, 4)
    picture: Tensor  # (3, height, width), from 0 to 1
    surface: Tensor  # (2, height, width)
    coarse: Tensor  # the same, for each latent position
    clean: Tensor  # what the network reads of it


class Sight(NamedTuple):
    """The surfaces before a camera."""

    camera: Tensor
    nearness: Tensor  # (height, width)
    points: Tensor  # (3, height, width)
    normals: Tensor  # the same shape, of any length


class Warped(NamedTuple):
    picture: Tensor
    known: Tensor  # (1, height, width) from 0 to 1, like the rest
    blur: Tensor
    copies: Tensor


def choose_witnesses(sight: Sight, pool: Sequence[View], lens: Lens, most: int) -> list[View]:
    """One by one, the view that most improves on those before it."""
    step = PROBE * sight.nearness.shape[0] // pool[0].coarse.shape[1]
    probes = Sight(sight.camera, *(part[..., step // 3 :: step, step // 3 :: step] for part in sight[1:]))
    surfaces = torch.stack([view.coarse for view in pool])
    scores = _testimony(probes, pool, surfaces, lens, ROUGHLY_HIDDEN).scores
    best, chosen = torch.full_like(scores[0], -UNSEEN), list[View]()
    for _ in range(most):
        gain, index = (scores - best).clamp(min=0).mean(1).max(0)
        if gain < LEAST_GAIN and chosen:
            break
        best = torch.maximum(best, scores[index])
        chosen.append(pool[int(index)])
    return chosen


def warp(sight: Sight, witnesses: Sequence[View], lens: Lens) -> Warped:
    told = _testimony(sight, witnesses, torch.stack([view.surface for view in witnesses]), lens, HIDDEN)
    weights = told.scores.softmax(0)
    picture, heeded = torch.zeros_like(sight.points).flatten(1), weights.where(weights > UNHEEDED, 0)
    for view, places, shares in zip(witnesses, told.places, heeded / heeded.sum(0), strict=True):
        pixels = shares.nonzero().view(-1)
        colours = sample(view.picture[None], places.index_select(1, pixels)[None], "bicubic")[0]
        picture.index_add_(1, pixels, colours * shares.index_select(0, pixels))
    maps = [picture, *((weights * part).sum(0, True) for part in told[2:])]
    return Warped(*(part.view(-1, *sight.nearness.shape) for part in maps))


def surface_normals(points: Tensor) -> Tensor:
    across, down = points[:, 1:-1, 2:] - points[:, 1:-1, :-2], points[:, 2:, 1:-1] - points[:, :-2, 1:-1]
    crossed = [across[i - 2] * down[i - 1] - across[i - 1] * down[i - 2] for i in range(3)]
    return functional.pad(torch.stack(crossed), (1, 1, 1, 1), "replicate")


def bends(nearness: Tensor) -> Tensor:
    """Of (1, height, width): 0 across a plane, small at a crease, and large beside a step in depth."""
    wide = functional.pad(nearness, (1, 1, 1, 1), "replicate")
    return (wide[:, 2:, 1:-1] + wide[:, :-2, 1:-1] + wide[:, 1:-1, 2:] + wide[:, 1:-1, :-2]) / nearness - 4


def without_fringes(surface: Tensor) -> Tensor:
    """Beside an outline, a real picture may show the near thing where the layout has the far one."""
    near = surface[:1]
    return torch.cat([functional.max_pool2d(near, 3, 1, 1).where(bends(near) > STEP, near), surface[1:]])


class _Testimony(NamedTuple):
    """Each is (view, point), and the places (view, 2, point)."""

    scores: Tensor
    places: Tensor
    seen: Tensor
    blur: Tensor
    copies: Tensor


def _testimony(
    sight: Sight, views: Sequence[View], surfaces: Tensor, lens: Lens, hidden: float
) -> _Testimony:
    cameras = torch.cat([view.cameras for view in views])
    points, normals = sight.points.flatten(1), sight.normals.flatten(1)
    places, depths = project(points, cameras, lens)
    nearness, copies = sample(surfaces, places).unbind(1)
    mismatch = (nearness * depths - 1).abs_() / hidden
    seen = (2 - mismatch).clamp_(0, 1) * (inside(places) * 100).clamp_(0, 1)
    # A pixel covers depth³ of a plane, over the camera's distance from that plane.
    eyes = torch.cat([sight.camera[None], cameras])[:, :3, 3]
    heights = (eyes @ normals - (normals * points).sum(0)).abs_() + 1e-20
    blur = ((depths * sight.nearness.flatten()) ** 3 * heights[0] / heights[1:]).clamp_(0.02, 200).log_()
    seen *= 1 - copies.clamp(max=1) * (2 * (blur - REDRAWN)).clamp_(0, 1)
    loss = (
        BLUR * blur.relu()
        + ALIASING * (-blur).relu_()
        + DRAWN * copies.clamp(max=1)
        + COPY * copies.clamp(max=8)
    )
    return _Testimony(-loss.lerp_(loss.new_tensor(UNSEEN), 1 - seen), places, seen, blur, copies)
