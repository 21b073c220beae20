"""A private X server, and real key presses and mouse moves in it. Needs Xvfb and xdotool."""

import os
import subprocess
import time
from contextlib import contextmanager


@contextmanager
def virtual_screen(width=1366, height=768):
    """Programs started inside this, and a Qt application made inside it, use the new screen."""
    size = f"{width}x{height}x24"
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", size, "-nolisten", "tcp", "-noreset"]
    before = os.environ.copy()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            os.environ.update(DISPLAY=f":{server.stdout.readline().strip()}", QT_QPA_PLATFORM="xcb")
            yield
        finally:
            os.environ.clear()
            os.environ.update(before)
            server.terminate()


def xdotool(line):
    subprocess.run(["xdotool", *line.split()], check=True)


def wait_for_title(pattern, timeout=120):
    deadline = time.monotonic() + timeout
    search = ["xdotool", "search", "--onlyvisible", "--name", pattern]
    while subprocess.run(search, capture_output=True, env=os.environ | {"LC_ALL": "C.UTF-8"}).returncode:
        assert time.monotonic() < deadline, f"no window is called {pattern!r}"
        time.sleep(0.02)
