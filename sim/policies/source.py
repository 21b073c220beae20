"""Where a policy is, and how to talk to it. It is data, so it can go to another process or machine."""

import os
import re
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias

from pydantic import Field, JsonValue, ValidationError

from worldsim.recorders.errors import WorldsimError, one_line
from worldsim.recorders.files import Record, read_record, storable
from worldsim.recorders.home import typed_path

Kind: TypeAlias = Literal["script", "python", "server", "checkpoint"]

SCRIPTS = ("play", "demonstrator")
KINDS = "module:callable, file.py:callable, ws://host:port, a LeRobot checkpoint's folder, or a .json file"
CHECKPOINT_FILES = ("config.json", "model.safetensors")
# From the folder of lerobot-train's run down to the model.
CHECKPOINT_FOLDERS = (".", "pretrained_model", "checkpoints/last/pretrained_model")
CALLABLE = re.compile(r"(?P<module>[\w.]+|.+\.py):(?P<name>[^\W\d][\w.]*)")


class PolicySource(Record):
    policy: str | Callable[..., Any]
    name: str = Field("", max_length=200)  # in reports and datasets
    arguments: dict[str, JsonValue] = Field(default_factory=dict)  # for a Python class or factory
    python: str | None = None  # the interpreter that has LeRobot
    execute: int | None = Field(None, ge=1)  # actions of each chunk; by default all
    history: int | None = Field(None, ge=1, le=256)  # observations, stacked along a new first axis
    keys: dict[str, str] = Field(default_factory=dict)  # the policy's → a camera, "state" or "task"
    crop: tuple[str, ...] = ()
    size: str | int | None = None
    channels_first: bool = False
    task: str | None = None  # the prompt; by default the world's task
    timeout: float = Field(120, gt=0, le=86_400)  # seconds that a server may take to answer
    folder: str = "."  # where relative paths and modules are found

    @classmethod
    def of(cls, policy: "PolicyLike", **defaults: Any) -> "PolicySource":
        """From `[NAME=]POLICY` as it is typed. What a .json file says wins over the defaults."""
        if isinstance(policy, PolicySource):
            return policy._located()
        given: dict[str, Any] = {"policy": policy}
        if isinstance(policy, str | Path):
            named = re.fullmatch(r"([^=/\\:]+)=(.+)", text := str(policy))
            name, text = named.groups() if named and not os.path.lexists(text) else ("", text)
            given = _from_file(typed_path(text)) if _is_file_of_settings(text) else {"policy": text}
            given |= {"name": storable(name.strip())} if name else {}
        try:
            return cls.model_validate({k: v for k, v in defaults.items() if v is not None} | given)._located()
        except ValidationError as error:
            raise WorldsimError(f"Cannot use policy {policy}: {one_line(error)}.") from None

    @property
    def kind(self) -> Kind:
        if not isinstance(self.policy, str) or CALLABLE.fullmatch(self.policy):
            return "python"
        if re.match("wss?://", self.policy):
            return "server"
        return "script" if self.policy in SCRIPTS else "checkpoint"

    @property
    def driver(self) -> str:
        """As a dataset names it."""
        return f"scripted {self.policy}" if self.kind == "script" else f"policy {self.name}"

    def path(self, text: str) -> Path:
        return Path(self.folder, os.path.expanduser(text))  # noqa: PTH111 (pathlib's raises instead)

    def checkpoint(self) -> Path:
        given = self.path(str(self.policy))
        if not self.policy or not given.is_dir():
            raise WorldsimError(f"There is no policy called {self.policy!r}. Use play, {KINDS}.")
        for inner in CHECKPOINT_FOLDERS:
            if all((given / inner / file).is_file() for file in CHECKPOINT_FILES):
                return given / inner
        raise WorldsimError(f"{given} is not a LeRobot checkpoint: it lacks {' or '.join(CHECKPOINT_FILES)}.")

    def interpreter(self) -> str:
        """Links are not followed, since an environment's python is one."""
        if self.python is None:
            raise WorldsimError(
                f"Checkpoint {self.name} runs in your LeRobot environment. "
                "Name its interpreter: --policy-python PATH/bin/python"
            )
        place = self.path(self.python)
        choices = (place, place / "bin" / "python", place / "Scripts" / "python.exe", self.python)
        if not (found := next(filter(None, (shutil.which(str(c)) for c in choices)), None)):
            raise WorldsimError(f"There is no Python interpreter at {self.python}.")
        return found

    def _located(self) -> Self:
        """Named, and the same from any working folder."""
        found = self.model_copy(update={"folder": str(typed_path(self.folder))})
        found = found.model_copy(update={"name": self.name or storable(self._own_name())[-200:]})
        if found.kind == "checkpoint":
            found.checkpoint()
            found.interpreter()
        return found

    def _own_name(self) -> str:
        if not isinstance(self.policy, str):
            return str(getattr(self.policy, "__name__", type(self.policy).__name__))
        if self.kind == "server":  # a password or token must not reach a dataset
            return re.sub(r"(?<=://)[^/]*@|\?.*", "", self.policy)
        return self.policy


PolicyLike: TypeAlias = PolicySource | str | Path | Callable[..., Any]


def parse_keys(text: str | None) -> dict[str, str] | None:
    if text is None:
        return None
    pairs = [[part.strip() for part in item.split("=")] for item in text.split(",") if item.strip()]
    if not pairs or any(len(pair) != 2 or not all(pair) for pair in pairs):
        raise WorldsimError(f"--keys takes pairs such as image=top,state=state,prompt=task, not {text!r}.")
    return {pair[0]: pair[1] for pair in pairs}


def _is_file_of_settings(text: str) -> bool:
    return text.lower().endswith(".json") and "://" not in text


def _from_file(path: Path) -> dict[str, Any]:
    source = read_record(path, PolicySource)
    own = {"name": storable(path.stem), "folder": str(path.parent / source.folder)}
    return own | source.model_dump(exclude_unset=True, exclude={"folder"})
