"""Running every check in a process of its own: a broken library may crash, hang, or clash with another."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from multiprocessing.connection import Connection
from queue import Empty, SimpleQueue

from worldsim.app.devices import hotplug
from worldsim.app.doctor import hardware, software
from worldsim.app.doctor.finding import Check, Finding, pip, reinstall
from worldsim.app.process import Process
from worldsim.app.screen import why_no_window

PATIENCE_SECONDS = 120


def checkup() -> Iterator[tuple[str, list[Finding]]]:
    """Each subject with its findings, as soon as they are known."""
    checks: dict[str, tuple[Check, str]] = {  # with what to do if the check itself breaks down
        "Libraries": (software.libraries, f"Install worldsim in a new environment, or try: {pip('check')}"),
        "Folder": (software.folder, "Set WORLDSIM_HOME to another folder."),
        "Window": (software.window, why_no_window()),
        "Accelerator": (software.accelerator, reinstall("torch")),
        "Codecs": (software.codecs, reinstall("av")),
        "Gamepads": (hardware.gamepads, reinstall("pygame")),
        "SpaceMouse": (hardware.spacemice, reinstall("pyspacemouse", "easyhid")),
        "Leader arms": (hardware.leader_arms, reinstall("pyserial")),
    }
    for kind in sorted({*hotplug.kinds()} - {"gamepad", "spacemouse"}):
        checks[kind.replace("_", " ").capitalize()] = (
            partial(hardware.plugged_in, kind),
            f"See app/devices/hotplug/{kind}.py.",
        )
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        yield from zip(checks, pool.map(lambda pair: run_apart(*pair), checks.values()), strict=True)


def run_apart(check: Check, fix: str) -> list[Finding]:
    woken: SimpleQueue[bool] = SimpleQueue()
    process = Process(_answer, (check,), lambda: woken.put(True))
    try:
        woken.get(timeout=PATIENCE_SECONDS)
        answer = process.receive()[0]
    except Empty:
        return [Finding("problem", f"the check hung for {PATIENCE_SECONDS} s", fix)]
    finally:
        process.close()
    return answer if isinstance(answer, list) else [Finding("problem", f"failed: {answer.reason}", fix)]


def _answer(connection: Connection, check: Check) -> None:
    nowhere = os.open(os.devnull, os.O_WRONLY)
    for stream in (1, 2):  # libraries print greetings and warnings
        os.dup2(nowhere, stream)
    connection.send(list(check()))
