"""What every MuJoCo scene shares: stepping, pictures and snapshots."""

from abc import abstractmethod
from typing import Any

import numpy as np

from worldsim.recorders import Spec
from worldsim.recorders.spec import Vector
from worldsim.sim.physics.mujoco.cameras import Cameras
from worldsim.sim.physics.mujoco.library import mujoco
from worldsim.sim.physics.scene import Scene
from worldsim.sim.world import View

WHOLE_STATE = mujoco.mjtState.mjSTATE_INTEGRATION  # with the solver's warm start, so a restore is exact


class MujocoScene(Scene):
    """The model has a camera for each of the spec's, and a time step that divides the spec's."""

    backend = "mujoco"

    def __init__(self, spec: Spec, model: Any) -> None:
        super().__init__(spec)
        self.model, self.data = model, mujoco.MjData(model)
        self._substeps = round(1 / (spec.rate * model.opt.timestep))
        self._cameras = Cameras(model, spec.cameras)

    @abstractmethod
    def state(self) -> Vector:
        """The robot's own, in the spec's units."""

    @abstractmethod
    def score(self) -> float: ...

    @abstractmethod
    def arrange(self) -> None:
        """Put the robot and the objects at a start drawn from `np_random`."""

    @abstractmethod
    def command(self, action: Vector) -> None:
        """Set the controls."""

    def begin(self) -> None:
        mujoco.mj_resetData(self.model, self.data)
        self.arrange()
        self._refresh()

    def advance(self, action: Vector) -> None:
        self.command(action)
        mujoco.mj_step(self.model, self.data, self._substeps)
        self._refresh()

    def view(self) -> View:
        return View(self._cameras.frames(self.data), self.state(), self.score())

    def save(self) -> Any:
        saved = np.empty(mujoco.mj_stateSize(self.model, WHOLE_STATE))
        mujoco.mj_getState(self.model, self.data, saved, WHOLE_STATE)
        return saved

    def load(self, saved: Any) -> None:
        mujoco.mj_setState(self.model, self.data, saved, WHOLE_STATE)
        self._refresh()

    def _refresh(self) -> None:
        """Bring poses and contacts up to date with the joints. It leaves the state as it is."""
        mujoco.mj_fwdPosition(self.model, self.data)
