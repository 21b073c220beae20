"""Running a world's step network: ONNX Runtime on the CPU, or torch on a GPU where that is faster.

Both come from the same torch module. The export and the race between them happen once, and are
cached, so that later launches on the CPU never import torch.
"""

import gc
import hashlib
import logging
import os
import timeit
import warnings
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import onnxruntime
from platformdirs import user_cache_path

from worldsim.recorders.files import file_lock, whole_file
from worldsim.sim.arrays import Array

if TYPE_CHECKING:
    from torch import nn

Arrays: TypeAlias = Sequence[Array]
LONGEST_WAIT = 120  # seconds, for another process that is compiling the same network


class Backend(NamedTuple):
    name: str
    run: Callable[[Arrays], Arrays]


def fastest_backend(network: Callable[[], "nn.Module"], example: Arrays, identity: str) -> Backend:
    """`identity` must change whenever the network's config or weights do."""
    cached = user_cache_path("worldsim") / f"{_cache_key(identity, example)}.onnx"
    with ExitStack() as stack:
        if not _exists(cached):
            with suppress(OSError):  # so that workers which start together compile once, and agree
                cached.parent.mkdir(parents=True, exist_ok=True)
                stack.enter_context(file_lock(cached.with_suffix(".lock")).acquire(LONGEST_WAIT))
            if gc.isenabled():  # the exporter makes so many objects that collecting takes a fifth of its time
                gc.disable()
                stack.callback(gc.enable)
        return _cached_or_raced(network, example, cached)


def _cached_or_raced(network: Callable[[], "nn.Module"], example: Arrays, cached: Path) -> Backend:
    gpu_mark = cached.with_suffix(".gpu")
    gpu_won = _exists(gpu_mark)
    graph, on_cpu = _from_cache(cached)
    if on_cpu and not gpu_won:
        return on_cpu
    import torch

    module = network()
    graph = graph or export(module, example)
    rivals = [on_cpu or onnx_backend(graph)]
    if gpu := torch.accelerator.current_accelerator(check_available=True):
        with suppress(RuntimeError):  # a GPU that is full, or lacks an operator, loses the race
            rivals.append(torch_backend(module, gpu.type, example))
    # Once the GPU has won it keeps its place, so that a machine's takes all replay on one back end.
    best = rivals[-1] if gpu_won or len(rivals) == 1 else min(rivals, key=partial(_seconds, example))
    with suppress(OSError):  # without a cache, every launch is a first one
        if best is not rivals[0]:
            gpu_mark.touch()
        with whole_file(cached) as draft:
            draft.write_bytes(graph)
    return best


def export(module: "nn.Module", example: Arrays) -> bytes:
    import torch

    for talker in ("torch.onnx", "onnxscript"):
        logging.getLogger(talker).setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):  # the exporter's notes are not for our users
        program = torch.onnx.export(module, tuple(map(torch.tensor, example)), verbose=False)
    assert program is not None
    return bytes(program.model_proto.SerializeToString())


def onnx_backend(graph: bytes) -> Backend:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # the operations are too small to share
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    inputs, outputs = (
        [port.name for port in ports] for ports in (session.get_inputs(), session.get_outputs())
    )
    return Backend(
        "onnxruntime-cpu", lambda arrays: session.run(outputs, dict(zip(inputs, arrays, strict=True)))
    )


def torch_backend(module: "nn.Module", device: str, example: Arrays) -> Backend:
    import torch

    module = module.to(device)

    @torch.inference_mode()
    def run(arrays: Arrays) -> Arrays:
        return [
            out.cpu().numpy() for out in module(*(torch.tensor(array, device=device) for array in arrays))
        ]

    run(example)  # fails now if it ever will
    return Backend(f"torch-{device}", run)


def _exists(path: Path) -> bool:
    return os.path.exists(path)  # noqa: PTH110 (pathlib's raises in a folder that cannot be read)


def _from_cache(path: Path) -> tuple[bytes, Backend] | tuple[None, None]:
    """A file that is missing or damaged is compiled anew."""
    with suppress(Exception):  # ONNX Runtime's errors have no narrower base
        graph = path.read_bytes()
        return graph, onnx_backend(graph)
    return None, None


def _seconds(example: Arrays, backend: Backend) -> float:
    return min(timeit.repeat(lambda: backend.run(example), number=1, repeat=20))


def _cache_key(identity: str, example: Arrays) -> str:
    digest = hashlib.sha256(repr((identity, [array.shape for array in example], version("torch"))).encode())
    package = Path(__file__).parents[1]
    for source in sorted([*package.glob("learned/*.py"), *package.glob("particles/**/*.py")]):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:32]
