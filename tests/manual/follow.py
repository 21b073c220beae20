"""Follow the manual as a newcomer would, with the worldsim of another environment. `.ci/wheel` runs this.

PYTHONPATH=tests python tests/manual/follow.py ENVIRONMENT EMPTY_FOLDER
"""

import os
import shlex
import subprocess
import sys
import time
from pathlib import Path

from manual_examples import examples
from virtual_screen import virtual_screen, wait_for_title, xdotool

WORLD_IS_OPEN, RECORDING = "^[^ ]+ – worldsim$", "^● "


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    if result.returncode:
        sys.exit(f"It failed with status {result.returncode}:\n{result.stdout}{result.stderr}")
    return result.stdout.strip()


def record_takes():
    """Several, since a world that has had a minute of training may break down in one."""
    for _ in range(3):
        xdotool("mousemove 690 360 key space")
        wait_for_title(RECORDING)
        xdotool("keydown d sleep 0.2 keyup d sleep 1 key Return r")
        wait_for_title(WORLD_IS_OPEN)


def use_the_window(command):
    with virtual_screen(), subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as program:
        try:
            wait_for_title(WORLD_IS_OPEN)
            if "--review" not in command:
                record_takes()
        finally:
            program.terminate()
        if (complaint := program.communicate(timeout=60)[1]) or program.returncode:
            sys.exit(f"The window ended with status {program.returncode}:\n{complaint}")


def announced(example, text):
    print(f"{time.strftime('%X')} {example.page}: {text.splitlines()[0]}", flush=True)
    return text


def follow(example, package):
    if extra := example.marks.get("extra"):
        run("python", "-m", "pip", "install", "--no-compile", f"worldsim[{extra}]")
    if name := example.marks.get("file"):
        path = package / name if (package / name).parent != package else Path(name)
        path.write_text(example.text, encoding="utf-8")
    elif example.language == "python":
        (script := Path("example.py").absolute()).write_text(announced(example, example.text), "utf-8")
        run("python", script, cwd=Path(example.marks.get("in", ".")).expanduser())
    elif example.language == "sh":
        for line in example.commands():
            command = shlex.split(announced(example, line), comments=True)
            if command == ["worldsim"] or command[:2] == ["worldsim", "gui"]:
                use_the_window(command)
            else:
                run("sh", "-c", line)


def main(environment, folder):
    wanted = [example for example in examples() if "unrun" not in example.marks]
    for name in ("PYTHONPATH", "WORLDSIM_HOME", "XDG_CACHE_HOME"):
        os.environ.pop(name, None)
    os.environ["PIP_CACHE_DIR"] = run(environment / "bin/python", "-m", "pip", "cache", "dir")
    os.environ |= {"HOME": str(folder), "PATH": f"{environment / 'bin'}{os.pathsep}{os.environ['PATH']}"}
    os.chdir(folder)
    package = Path(run("python", "-c", "from worldsim import assets; print(assets.__file__)")).parents[1]
    assert package.is_relative_to(environment), "the examples would be saved into a checkout"
    for example in sorted(wanted, key=lambda example: "extra" in example.marks):  # the rest needs none
        follow(example, package)


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
