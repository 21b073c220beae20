"""Opening a policy of any kind for a world."""

import os
from functools import partial

from worldsim.recorders import WorldsimError
from worldsim.sim.physics.scene import Scene
from worldsim.sim.policies.callables import InProcess, find_callable, make_policy
from worldsim.sim.policies.checkpoint import Checkpoint, fitted
from worldsim.sim.policies.client import Client
from worldsim.sim.policies.driver import Backend, Driver
from worldsim.sim.policies.inputs import Inputs, framed_views, openpi_keys, own_keys
from worldsim.sim.policies.scripted import Policy, ScriptedPolicy, explorer
from worldsim.sim.policies.source import SCRIPTS, PolicyLike, PolicySource
from worldsim.sim.scenes import watching_scripts
from worldsim.sim.world import World


def named_policy(world: World, name: str) -> Policy:
    """A learned world can use the scripts of the scene that it was trained on, if they only watch."""
    if isinstance(world, Scene):
        policies = {"play": world.play, "demonstrator": world.demonstrator}
    else:
        scripts = watching_scripts(world.data_spec.robot_type)
        policies = {"play": partial(explorer, world)} | {
            policy: partial(ScriptedPolicy, script)
            for policy in SCRIPTS
            if (script := getattr(scripts, policy, None))
        }
    if name not in policies:
        raise WorldsimError(
            f"There is no policy called {name!r} for this world. Use {' or '.join(policies)}."
        )
    return policies[name]()


def open_policy(world: World, policy: PolicyLike) -> Driver:
    """Call its `begin(seed)` before each episode, and its `close()` after the last."""
    source, spec = PolicySource.of(policy), world.data_spec
    if source.kind == "script":  # the options are for the policies that it is compared with
        source = PolicySource(policy=source.policy, task=source.task)
        return _driver(world, source, InProcess(named_policy(world, str(source.policy)), seeded=False))
    if source.kind == "python":
        made = make_policy(source)
        history = source.history or _own_history(made)
        return _driver(world, source.model_copy(update={"history": history}), InProcess(made, seeded=True))
    if source.kind == "server":
        return _driver(world, source, _client(source))
    backend = Checkpoint(source)
    try:
        inputs = Inputs(
            spec, _task(world, source), *fitted(backend.wants, spec, source), channels_first=False
        )
    except BaseException:
        backend.close()
        raise
    return Driver(backend, inputs, len(spec.action), execute=None, history=None)


def check_policy(world: World, source: PolicySource) -> None:
    """Refuse what can be seen to be wrong without loading a model."""
    if source.kind == "script":
        named_policy(world, str(source.policy))
    elif source.kind == "checkpoint":
        framed_views(world.data_spec, source)
    else:
        _inputs(world, source)
    if source.kind == "python":
        find_callable(source)
    elif source.kind == "server":
        client = _client(source)
        client.begin(0)
        client.close()


def _driver(world: World, source: PolicySource, backend: Backend) -> Driver:
    return Driver(
        backend, _inputs(world, source), len(world.data_spec.action), source.execute, source.history
    )


def _inputs(world: World, source: PolicySource) -> Inputs:
    spec = world.data_spec
    keys = source.keys or (openpi_keys if source.kind == "server" else own_keys)(spec)
    return Inputs(spec, _task(world, source), keys, framed_views(spec, source), source.channels_first)


def _task(world: World, source: PolicySource) -> str:
    return source.task or world.description.task


def _client(source: PolicySource) -> Client:
    return Client(str(source.policy), f"Server {source.name}", source.timeout, os.getenv("OPENPI_API_KEY"))


def _own_history(policy: Policy) -> int | None:
    """A policy's `history` may be anything, and counts only if it is a number of observations."""
    history = getattr(policy, "history", None)
    return history if type(history) is int and history > 0 else None
