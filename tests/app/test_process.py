import os
import subprocess
import sys

SCRIPT = """
import multiprocessing
import threading

from worldsim.app.process import Process

def serve(connection):
    lock = multiprocessing.RLock()  # as torch's exporter makes one
    connection.send("ready")
    connection.recv()

if __name__ == "__main__":
    ready = threading.Event()
    process = Process(serve, (), ready.set)
    ready.wait()
    print(*process.receive())
    process.close()
"""


def test_closing_a_process_that_holds_a_semaphore_prints_no_warning(tmp_path):
    (script := tmp_path / "script.py").write_text(SCRIPT)
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONWARNINGS"}
    result = subprocess.run([sys.executable, script], capture_output=True, text=True, env=environment)
    assert (result.stdout, result.stderr) == ("ready\n", "")
