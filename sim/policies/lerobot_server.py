"""Serves one LeRobot checkpoint on loopback. LeRobot's Python runs this file, and has no worldsim.

It reads its order from stdin, prints its port, and ends when stdin closes. Beyond openpi's protocol,
an episode's first observation carries its seed as `reset`.
"""

import json
import os
import secrets
import sys
import threading
import traceback
from importlib.machinery import ModuleSpec, PathFinder
from typing import TYPE_CHECKING, Any


class Lender:
    """Finds a few packages in worldsim's environment, and lets in no others from there."""

    def __init__(self, folders: dict[str, str]) -> None:
        self._folders = folders

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [self._folders[name]]) if name in self._folders else None


class Served:
    def __init__(self, folder: str, execute: int | None) -> None:
        from lerobot.configs.policies import PreTrainedConfig
        from lerobot.policies.factory import get_policy_class, make_pre_post_processors

        config = PreTrainedConfig.from_pretrained(folder)
        if hasattr(config, "pretrained_backbone_weights"):  # the checkpoint's own replace that download
            config.pretrained_backbone_weights = None
        if execute and hasattr(config, "n_action_steps"):
            config.n_action_steps = min(execute, getattr(config, "chunk_size", execute))
        self._config = config
        self._policy = get_policy_class(config.type).from_pretrained(folder, config=config, strict=True)
        require_weights(self._policy, folder)
        here = {"device_processor": {"device": str(config.device)}}  # it may have been trained on a GPU
        self._before, self._after = make_pre_post_processors(config, folder, preprocessor_overrides=here)

    def wants(self) -> dict[str, Any]:
        """Cameras go by the keys of the training data, which the checkpoint renames itself."""
        config, steps = self._config, self._before.steps
        old = {new: old for step in steps for old, new in getattr(step, "rename_map", {}).items()}
        flexible = hasattr(config, "empty_cameras")  # pi0 and its kin resize, pad and mask for themselves
        state = None if flexible else config.robot_state_feature
        return {
            "cameras": {old.get(key, key): image.shape[1:] for key, image in config.image_features.items()},
            "any_cameras": flexible,
            "state": state.shape[0] if state else None,
            "action": config.action_feature.shape[0],
        }

    def act(self, observation: dict[str, Any]) -> Any:
        import torch
        from lerobot.policies.utils import prepare_observation_for_inference

        if (seed := observation.pop("reset", None)) is not None:
            torch.manual_seed(seed)
            for part in (self._policy, self._before, self._after):
                part.reset()
        task, device = observation.pop("task"), torch.device(self._config.device)
        arrays = {key: array.copy() for key, array in observation.items()}  # torch wants to own them
        with torch.inference_mode():
            batch = self._before(prepare_observation_for_inference(arrays, device, task))
            return self._after(self._policy.select_action(batch)).float().cpu().numpy()


def require_weights(policy: Any, folder: str) -> None:
    """Where pi0 cannot load its weights, it only prints so, and goes on with random ones."""
    from safetensors import safe_open

    own = policy.state_dict()
    with safe_open(f"{folder}/model.safetensors", "pt") as file:
        names = sorted(own.keys() & set(file.keys()), key=lambda name: own[name].numel())
        fits = all(file.get_slice(name).get_shape() == list(own[name].shape) for name in names)
        if not (names and fits and file.get_tensor(names[0]).to(own[names[0]]).equal(own[names[0]])):
            raise ValueError("its weights do not fit its config.json")


def serve(served: Served, key: str, announce: Any) -> None:
    from websockets.sync.server import serve

    if TYPE_CHECKING:
        from worldsim.sim.policies import wire
    else:
        import wire

    def admit(connection: Any, request: Any) -> Any:
        known = secrets.compare_digest(request.headers.get("Authorization", ""), f"Api-Key {key}")
        return None if known else connection.respond(401, "This server has one client.\n")

    def talk(connection: Any) -> None:
        try:
            connection.send(wire.pack(served.wants()))
            for message in connection:
                connection.send(wire.pack({"actions": served.act(wire.unpack(message))}))
        except Exception as error:
            connection.send(" ".join("".join(traceback.format_exception_only(error)).split()))
            connection.close(1011)

    options: Any = {"compression": None, "ping_interval": None, "max_size": wire.LARGEST_MESSAGE}
    with serve(talk, "127.0.0.1", 0, process_request=admit, **options) as server:
        print(server.socket.getsockname()[1], file=announce, flush=True)
        server.serve_forever()


def end_with_parent(pipe: int) -> None:
    os.read(pipe, 1)
    os._exit(0)


def main() -> None:
    order = json.loads(sys.stdin.readline())
    announce = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # what LeRobot prints must not be taken for the port
    pipe = os.dup(0)
    os.dup2(
        os.open(os.devnull, os.O_RDONLY), 0
    )  # on Windows, a library that loads waits for any read of stdin
    threading.Thread(target=end_with_parent, args=[pipe], daemon=True).start()
    sys.meta_path.insert(0, Lender(order["lent"]))
    try:
        served = Served(order["folder"], order["execute"])
    except Exception as error:
        sys.exit(" ".join(f"{type(error).__name__}: {error}".split()))
    serve(served, order["key"], announce)


if __name__ == "__main__":
    main()
