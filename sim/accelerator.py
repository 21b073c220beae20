"""The GPU that torch can use, and why it cannot use one that is there."""

import os
import shutil
import subprocess
from collections.abc import Callable
from typing import NamedTuple

import psutil
import torch

TORCH_BUILDS = "https://pytorch.org/get-started/locally/"


class Unused(NamedTuple):
    reason: str
    fix: str


def best_device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def has_bf16(device: torch.device) -> bool:
    """In hardware, where it is several times as fast as float32."""
    if device.type == "cpu":
        return torch.cpu._is_avx512_bf16_supported()
    return device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)


def free_memory(device: torch.device) -> int:
    """In bytes. Apple's GPU shares the machine's."""
    if device.type == "cuda":
        return torch.cuda.mem_get_info(device)[0]
    return int(psutil.virtual_memory().available)


def recorded(work: Callable[[], None], device: torch.device) -> Callable[[], None]:
    """With CUDA the work is done once here, and is then one launch. It must keep to fixed buffers."""
    if device.type != "cuda":
        return work
    side = torch.cuda.Stream()  # type: ignore[no-untyped-call]
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        work()  # libraries set themselves up on first use, which a graph cannot hold
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=side, capture_error_mode="thread_local"):
        work()
    return graph.replay


def working_gpu() -> str | None:
    """Its name, once it has done a sum. RuntimeError: torch sees it, but cannot compute on it."""
    gpu = torch.accelerator.current_accelerator(check_available=True)
    if gpu is None:
        return None
    ones = torch.ones(8, 8, device=gpu)
    (ones @ ones).sum().item()
    if gpu.type != "cuda":
        return gpu.type
    properties = torch.cuda.get_device_properties(gpu)
    return f"{properties.name}, {properties.total_memory / 2**30:.0f} GiB"


def unused_gpu() -> Unused | None:
    """For when torch sees no GPU: whether NVIDIA's driver knows better."""
    if not (tool := shutil.which("nvidia-smi")):
        return None
    query = [tool, "--query-gpu=name", "--format=csv,noheader"]
    answer = subprocess.run(
        query, capture_output=True, encoding="utf-8", errors="replace", timeout=30, check=False
    )
    name = answer.stdout.strip().partition("\n")[0]
    if answer.returncode or not name:
        return Unused("NVIDIA's driver finds no GPU", "If there is one, reinstall its driver and restart.")
    if not torch.version.cuda:
        return Unused(f"this torch cannot use the {name}", f"Install torch for CUDA: {TORCH_BUILDS}")
    if "CUDA_VISIBLE_DEVICES" in os.environ:
        return Unused(f"CUDA_VISIBLE_DEVICES may be hiding the {name}", "Unset it.")
    return Unused(
        f"the driver of the {name} cannot run CUDA {torch.version.cuda}",
        f"Update the driver, or install torch for an older CUDA: {TORCH_BUILDS}",
    )
