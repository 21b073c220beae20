"""The mug scene's MuJoCo model: its file, with the cameras and the crockery added."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from worldsim.sim.physics.mujoco.library import mujoco
from worldsim.sim.physics.wood import paint_wood
from worldsim.sim.scenes.grasp.geometry import (
    EYES,
    FIELD,
    MUG_HEIGHT,
    MUG_RADIUS,
    PLATE,
    PLATE_HEIGHT,
    PLATE_RADIUS,
)

MM = 0.001


def grasp_model(file: Path) -> Any:
    spec = mujoco.MjSpec.from_file(str(file))
    for name, eye in EYES.items():
        camera = spec.worldbody.add_camera(name=name, pos=eye.place * MM, fovy=FIELD)
        mujoco.mju_mat2Quat(camera.quat, eye.axes().T.ravel())
    radius, top = MUG_RADIUS, MUG_HEIGHT
    lip = radius - 5, top
    _turn(spec, "mug", [(0, 0), (radius - 5, 0), (radius, 5), (radius, top - 3), (radius - 1, top), lip], 20)
    _turn(spec, "lining", [lip, (radius - 6, 10), (0, 8)], 20)
    _turn(spec, "handle", [(18 + 5 * np.cos(a), 6 * np.sin(a)) for a in np.linspace(0, 2 * np.pi, 6)], 7, 0.5)
    radius, top = PLATE_RADIUS, PLATE_HEIGHT
    _turn(
        spec,
        "plate",
        [(radius - 4, 0), (radius, top), (radius - 13, top), (radius - 19, top - 3), (0, top - 3)],
        32,
    )
    _turn(spec, "band", [(radius - 3, top + 0.1), (radius - 6, top + 0.5), (radius - 9, top + 0.1)], 32)
    for name in ("plate", "china", "band"):
        spec.geom(name).pos[:2] = PLATE * MM
    model = spec.compile()
    paint_wood(model)
    return model


def _turn(spec: Any, name: str, profile: Sequence[tuple[float, float]], sides: int, turns: float = 1) -> None:
    """Add a mesh made as on a lathe, from radii and heights that go up the outside."""
    radii, heights = np.transpose(profile)[..., None]
    rings = np.maximum(radii, 0.1) * np.exp(1j * np.pi * turns * np.linspace(-1, 1, sides + 1))
    corners = np.stack(np.broadcast_arrays(rings.real, rings.imag, heights), axis=-1)
    index = np.arange(rings.size).reshape(rings.shape)
    index, beside = index[:, :-1], index[:, 1:] if turns < 1 else np.roll(index[:, :-1], -1, axis=1)
    faces = np.stack([index[:-1], beside[:-1], beside[1:], index[:-1], beside[1:], index[1:]], axis=-1)
    mesh = spec.add_mesh(name=name, uservert=corners.ravel() * MM, userface=faces.ravel())
    mesh.smoothnormal, mesh.inertia = True, mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL
