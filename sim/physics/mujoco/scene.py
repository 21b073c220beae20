"""What every MuJoCo scene shares: stepping, pictures and snapshots."""

from abc import abstractmethod
from typing import Any

import numpy as np

from worldsim.recorders import Origin
from worldsim.recorders.spec import Vector
from worldsim.sim.description import Description
from worldsim.sim.physics.mujoco.cameras import Cameras
from worldsim.sim.physics.mujoco.library import mujoco
from worldsim.sim.physics.scene import Scene
from worldsim.sim.world import View

WHOLE_STATE = mujoco.mjtState.mjSTATE_INTEGRATION  # with the solver's warm start, so a restore is exact


class MujocoScene(Scene):
    """The model has a camera for each of the spec's, and a time step that divides the spec's."""

    def __init__(self, name: str, description: Description, model: Any) -> None:
        super().__init__(description, Origin(kind="physics", world=name, backend="mujoco"))
        self.model, self.data = model, mujoco.MjData(model)
        self._substeps = round(1 / (description.spec.rate * model.opt.timestep))
        self._cameras = Cameras(model, description.spec.cameras)

    def simulate(self, action: Vector) -> None:
        """A step without its pictures, which take most of the time. The action must be within bounds."""
        self._command(action)
        mujoco.mj_step(self.model, self.data, self._substeps)
        self._refresh()

    @abstractmethod
    def state(self) -> Vector:
        """The robot's own, in the spec's units."""

    @abstractmethod
    def score(self) -> float: ...

    @abstractmethod
    def _arrange(self) -> None:
        """Put the robot and the objects at a start drawn from `np_random`."""

    @abstractmethod
    def _command(self, action: Vector) -> None:
        """Set the controls."""

    def _refresh(self) -> None:
        """Bring poses and contacts up to date with the joints. It leaves the state as it is."""
        mujoco.mj_fwdPosition(self.model, self.data)

    def _begin(self, located: Any | None) -> None:
        mujoco.mj_resetData(self.model, self.data)
        self._arrange()
        self._refresh()

    def _advance(self, action: Vector) -> None:
        self.simulate(action)

    def _view(self) -> View:
        return View(self._cameras.frames(self.data), self.state(), self.score())

    def _save(self) -> Any:
        saved = np.empty(mujoco.mj_stateSize(self.model, WHOLE_STATE))
        mujoco.mj_getState(self.model, self.data, saved, WHOLE_STATE)
        return saved

    def _load(self, saved: Any) -> None:
        mujoco.mj_setState(self.model, self.data, saved, WHOLE_STATE)
        self._refresh()
