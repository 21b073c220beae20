"""Checks of libraries, the window, the accelerator, codecs and the user's folder.

Each imports what it checks, so that a broken library fails its own check and no other.
"""

import importlib
import os
import platform
import shutil
import tempfile
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

import numpy as np
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from worldsim.app.doctor.finding import Finding, pip, reinstall
from worldsim.app.screen import has_screen, missing_packages, why_no_window
from worldsim.recorders.errors import one_line
from worldsim.recorders.home import home

# The packages with compiled code that no other check loads, and the module that loads it.
COMPILED = {
    "h5py": "h5py",
    "numcodecs": "numcodecs",
    "onnxruntime": "onnxruntime",
    "opencv-python": "cv2",
    "pyarrow": "pyarrow.parquet",
    "pymunk": "pymunk",
    "safetensors": "safetensors",
    "scipy": "scipy.ndimage",
    "shapely": "shapely",
}
RIVALS = {"pygame-ce": "pygame"}  # they overwrite each other's files
LOW_DISK_BYTES = 2e9


def libraries() -> Iterator[Finding]:
    installed = {str(canonicalize_name(d.name)): d.version for d in metadata.distributions() if d.name}
    listed = map(Requirement, metadata.requires("worldsim") or ())
    needed = [need for need in listed if not need.marker or need.marker.evaluate({"extra": ""})]
    problems = []
    for need in needed:
        name = canonicalize_name(need.name)
        found = installed.get(name)
        if found is None or not need.specifier.contains(found, prereleases=True):
            detail = f"{name} is missing" if found is None else f"{name} is {found}, not {need.specifier}"
            problems.append(Finding("problem", detail, f"Run: {pip('install', str(need))}"))
        elif name in COMPILED:
            problems += _load(name)
    for rival, ours in RIVALS.items():
        if rival in installed:
            fix = f"Run: {pip('uninstall', rival)}\n{reinstall(ours)}"
            problems.append(Finding("problem", f"{rival} has overwritten {ours}", fix))
    versions = f"worldsim {installed['worldsim']} on Python {platform.python_version()}"
    yield from problems or [Finding("ok", f"{versions}, with all {len(needed)} libraries")]


def _load(package: str) -> Iterator[Finding]:
    try:
        importlib.import_module(COMPILED[package])
    except Exception as error:
        fix = reinstall(package)
        if "cannot open shared object" in str(error) and (missing := missing_packages()):
            fix = f"On Debian or Ubuntu, run: sudo apt install {' '.join(missing)}"
        yield Finding("problem", f"{package} does not load: {one_line(error)}", fix)


def window() -> Iterator[Finding]:
    if not has_screen():
        yield Finding("note", "there is no screen", "For the window, use a desktop. The commands need none.")
        return
    try:
        from worldsim.app.widgets.launch import start_qt
    except ImportError as error:
        yield Finding("problem", "Qt does not load", why_no_window(error))
        return
    yield Finding("ok", f"Qt starts, on {start_qt().platformName()}")


def accelerator() -> Iterator[Finding]:
    from worldsim.sim.accelerator import TORCH_BUILDS, unused_gpu, working_gpu

    torch, cpu = f"torch {metadata.version('torch')}", f"the CPU, {os.cpu_count()} cores"
    try:
        gpu = working_gpu()
    except RuntimeError as error:
        fix = f"Stop whatever fills its memory, or install a torch that supports it: {TORCH_BUILDS}"
        yield Finding("problem", f"{torch} cannot compute on the GPU: {one_line(error)}", fix)
        return
    if gpu is None and (unused := unused_gpu()):
        yield Finding("note", f"{cpu} ({torch}): {unused.reason}", unused.fix)
    else:
        yield Finding("ok", f"{gpu or cpu} ({torch})")


def codecs() -> Iterator[Finding]:
    import av

    from worldsim.recorders.video import CODECS, FOR_PLAYERS, decode, encode

    frames, working = np.zeros((3, 64, 64, 3), np.uint8), []
    with tempfile.TemporaryDirectory() as folder:
        for name, codec in {**CODECS, "previews": FOR_PLAYERS}.items():
            try:
                encode(Path(folder, f"{name}.mp4"), frames, 10, codec)
                list(decode(Path(folder, f"{name}.mp4"), 10, len(frames)))
                working.append(name)
            except (ValueError, av.FFmpegError) as error:
                # PyAV's own wheels bundle every encoder; one that was built on the system's FFmpeg may not.
                fix = f"Run: {pip('install', '--force-reinstall', '--only-binary', 'av', 'av')}"
                yield Finding("problem", f"{name} ({codec.encoder}) fails: {one_line(error)}", fix)
    if working:
        yield Finding("ok", f"{', '.join(working)} (PyAV {av.__version__})")


def folder() -> Iterator[Finding]:
    path = home()
    existing = next(place for place in (path, *path.parents) if place.exists())
    try:
        with tempfile.TemporaryFile(dir=existing, buffering=0) as file:
            file.write(b"worldsim")
    except OSError as error:
        fix = "Put that right, or set WORLDSIM_HOME to another folder."
        yield Finding("problem", f"{path} cannot be written: {error.strerror}", fix)
        return
    free = shutil.disk_usage(existing).free
    detail = f"{path}, with {free / 1e9:.1f} GB free"
    if free < LOW_DISK_BYTES:
        yield Finding("note", detail, "Make room, or set WORLDSIM_HOME to a folder on another disk.")
    else:
        yield Finding("ok", detail)
