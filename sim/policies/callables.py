"""Policies that run in this process."""

import hashlib
import inspect
import os
import random
import sys
from collections.abc import Callable
from importlib import import_module, util
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from worldsim.recorders import WorldsimError
from worldsim.sim.policies.driver import Backend
from worldsim.sim.policies.faults import users_code
from worldsim.sim.policies.scripted import Policy
from worldsim.sim.policies.source import CALLABLE, PolicySource


class InProcess(Backend):
    def __init__(self, policy: Policy, seeded: bool) -> None:
        self._policy, self._seeded = policy, seeded

    def begin(self, seed: int) -> None:
        if self._seeded:
            _seed_globals(seed % 2**32)
        with users_code("The policy's reset()"):
            getattr(self._policy, "reset", lambda: None)()

    def infer(self, inputs: dict[str, Any]) -> Any:
        with users_code("The policy"):
            return self._policy(inputs)

    def close(self) -> None:
        """The policy is its owner's to close."""


def find_callable(source: PolicySource) -> Callable[..., Any]:
    if not isinstance(source.policy, str):
        return source.policy
    match = CALLABLE.fullmatch(source.policy)
    assert match
    place, name = match.group("module", "name")
    with users_code(f"Importing {place}"):
        module = _from_file(source.path(place)) if place.endswith(".py") else _import(place, source.folder)
    try:
        found: Callable[..., Any] = attrgetter(name)(module)
    except AttributeError:
        raise WorldsimError(f"{place} has nothing called {name!r}.") from None
    if not callable(found):
        raise WorldsimError(f"{source.policy} is not callable: it is a {type(found).__name__}.")
    return found


def make_policy(source: PolicySource) -> Policy:
    """A class, or a function that takes no observation, makes the policy. Anything else is one."""
    found = find_callable(source)
    takes_nothing = inspect.isfunction(found) and not inspect.signature(found).parameters
    if not (inspect.isclass(found) or takes_nothing or source.arguments):
        return found
    _seed_globals(0)  # so that every worker makes the same one
    with users_code(f"Making {source.name}"):
        made: Policy = found(**source.arguments)
    if not callable(made):
        raise WorldsimError(f"{source.name} made a {type(made).__name__}, which is not callable.")
    return made


def _import(name: str, folder: str) -> ModuleType:
    _search(folder)
    return import_module(name)


def _from_file(path: Path) -> ModuleType:
    """Under a name of its own, so that two files called policy.py can be compared."""
    name = f"worldsim_policy_{hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:12]}"
    if name not in sys.modules:
        _search(str(path.parent))
        spec = util.spec_from_file_location(name, path)
        assert spec and spec.loader
        module = sys.modules[name] = util.module_from_spec(spec)
        try:
            spec.loader.exec_module(module)
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _search(folder: str) -> None:
    if folder not in sys.path:
        sys.path.insert(0, folder)


def _seed_globals(seed: int) -> None:
    """A policy that draws from these then acts alike in any process, whatever ran before."""
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)
