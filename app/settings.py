"""What the operator has chosen in the window, remembered in the user's folder."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import Field, field_validator

from worldsim.app.teleop.bindings import CAPS, CONTROLS, DEFAULT_BINDINGS, buttons_for
from worldsim.recorders import WorldsimError
from worldsim.recorders.files import Record, read_record, storable, write_record
from worldsim.recorders.home import home
from worldsim.sim.catalogue import lasting_name, world_folder
from worldsim.sim.scenes import SCENES

Speed: TypeAlias = Annotated[float, Field(ge=0.1, le=4)]  # times the usual
JointUnit: TypeAlias = Literal["degrees", "radians", "±100"]


class Settings(Record):
    version: int = 1
    world: str = "pusht"
    datasets: dict[str, str] = Field(default_factory=dict)  # the last one used with each world
    target: int = Field(50, ge=1, le=100_000)
    save_on_success: bool = False
    record_on_move: bool = False
    theme: Literal["system", "light", "dark"] = "system"
    key_speed: Speed = 1
    mouse_speed: Speed = 1
    stick_speed: Speed = 1
    arm_speed: Speed = 1
    slow_pace: float = Field(0.5, ge=0.1, le=0.9)
    joint_unit: JointUnit | None = None  # for worlds that do not say theirs
    bindings: dict[str, str] = Field(default_factory=lambda: dict(DEFAULT_BINDINGS))
    key_caps: dict[str, str] = Field(default_factory=dict)  # what is printed on keys, where it is not US

    @field_validator("bindings")
    @classmethod
    def _known_names(cls, bindings: dict[str, str]) -> dict[str, str]:
        if unknown := set(bindings.values()) - CONTROLS.keys():
            raise ValueError(f"there is no control called {min(unknown)!r}")
        if odd := [button for button in bindings if not re.fullmatch(r"(?!key:[a-z])[^:]+:.+", button)]:
            raise ValueError(f"{odd[0]!r} is not a button, such as 'key:W', 'key:Space' or 'pad:a'")
        return bindings

    def dataset_for(self, world: str) -> str:
        return self.datasets.get(world) or re.sub(r"\W+", "-", f"{Path(world).name}-demos").strip("-")

    def cap(self, button: str) -> str:
        return self.key_caps.get(button) or CAPS.get(button) or button.partition(":")[2]

    def key(self, control: str, kind: str = "key") -> str:
        """The key or button for a control, as the operator sees it. Empty if it has none."""
        return next(map(self.cap, buttons_for(self.bindings, control, kind)), "")


class Preferences:
    """Holds the present settings, and writes each change in the background."""

    def __init__(self) -> None:
        self.path = home() / "settings.json"
        self.now = Settings()
        self.problem: str | None = None
        self._writer = ThreadPoolExecutor(1, "worldsim-settings")
        self._written = self.now
        if self.path.exists():
            try:
                self.now = self._written = read_record(self.path, Settings)
            except WorldsimError as error:  # the file is the user's to mend, so it is left alone
                cause = str(error).rstrip(".")
                self.problem = f"{cause}. Using the defaults, and remembering nothing, until it is mended."

    def change(self, **values: Any) -> None:
        self.now = Settings.model_validate(vars(self.now) | values)
        if not self.problem:
            self._writer.submit(self._write)

    def remember(self, world: str, dataset: str) -> None:
        if storable(world + dataset) == world + dataset:  # or nothing more could be written
            self.change(world=world, datasets=self.now.datasets | {world: dataset})

    def learn_cap(self, key: str, cap: str) -> None:
        """No system tells what is printed on a key until it is pressed."""
        if cap and cap != self.now.cap(f"key:{key}"):
            self.change(key_caps=self.now.key_caps | {f"key:{key}": cap})

    def close(self) -> None:
        self._writer.shutdown()

    def _write(self) -> None:
        if (settings := self.now) != self._written:
            with suppress(OSError):  # recording elsewhere still works when the user's folder is read-only
                self.path.parent.mkdir(parents=True, exist_ok=True)
                write_record(self.path, settings)
                self._written = settings


def world_to_open(name: str | None) -> str:
    """A name that finds the world from any folder. By default the last world, if it is still there."""
    if name is not None:
        return _found(name, offline=False)
    try:
        return _found(Preferences().now.world, offline=True)  # the window does not wait for the Hub
    except WorldsimError:
        return Settings().world


def _found(name: str, offline: bool) -> str:
    return name if name in SCENES else lasting_name(name, world_folder(name, offline))
