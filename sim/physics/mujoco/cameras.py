"""Pictures from a MuJoCo model's cameras, with or without a screen or a GPU."""

import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np

from worldsim.recorders import Camera
from worldsim.recorders.spec import Frame
from worldsim.sim.physics.mujoco.library import drawing, mujoco, no_opengl


class Cameras:
    """The world body's own geoms are a backdrop, which takes shadows and casts none. None may be hidden."""

    def __init__(self, model: Any, cameras: Sequence[Camera]) -> None:
        self._model, self._cameras = model, cameras
        model.vis.global_.offwidth = max(camera.width for camera in cameras)
        model.vis.global_.offheight = max(camera.height for camera in cameras)
        try:
            with drawing():
                self._buffers = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
        except Exception as error:  # each missing library fails in a way of its own
            raise no_opengl(error) from error
        weakref.finalize(self, _free, self._buffers).atexit = False  # by then OpenGL may be gone
        self._scene, self._options = mujoco.MjvScene(model, model.ngeom + model.nsite), mujoco.MjvOption()
        self._eye = mujoco.MjvCamera()
        self._eye.type = mujoco.mjtCamera.mjCAMERA_FIXED

    def frames(self, data: Any) -> list[Frame]:
        with drawing():
            mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._buffers)
            return [self._frame(data, camera) for camera in self._cameras]

    def repaint(self, texture: int) -> None:
        """Take up a texture that has changed in the model."""
        with drawing():
            mujoco.mjr_uploadTexture(self._model, self._buffers, texture)

    def _frame(self, data: Any, camera: Camera) -> Frame:
        self._eye.fixedcamid = self._model.camera(camera.name).id
        everything = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(self._model, data, self._options, None, self._eye, everything, self._scene)
        for geom in self._scene.geoms[: self._model.body_geomnum[0]]:
            geom.category = mujoco.mjtCatBit.mjCAT_DECOR  # casts no shadow: faster, and free of speckles
        area, frame = mujoco.MjrRect(0, 0, camera.width, camera.height), np.empty(camera.shape, np.uint8)
        mujoco.mjr_render(area, self._scene, self._buffers)
        mujoco.mjr_readPixels(frame, None, area, self._buffers)
        return frame[::-1].copy()


def _free(buffers: Any) -> None:
    with drawing():
        buffers.free()
