"""Time and peak memory of recording, listing, labelling, exporting and importing, at ten times the size.

    .venv/bin/python benchmarks/scale.py [episodes] [take] [cameras]

Each job runs in a process of its own, which Linux lets allocate no more than the cap. The baseline is the
same job at a tenth of the size, so a ratio of 10 or less grows no faster than the job. With many
short episodes a job keeps only one core busy, so there two exports or imports run at a time.
"""

import argparse
import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

from made_up_sources import RATE, SOURCES, Size, pictures, record

from worldsim.app.commands.datasets import Success, datasets
from worldsim.exporters import export_dataset, import_dataset
from worldsim.exporters.formats import FORMATS
from worldsim.recorders import WorldsimError

AXES = {
    "episodes": ("1,000 and 10,000 episodes of 2 steps at 32×32", Size(1000, 2, 1, 32, 32)),
    "take": ("a take of 6 minutes and of an hour at 96×96", Size(1, 3600)),
    "cameras": ("a take of 3 and of 30 seconds from four 480×640 cameras", Size(1, 30, 4, 480, 640)),
}
FIRST = ["record", "list", "label"]
CHAINS = [
    *([f"export {format}", f"import {format}"] for format in FORMATS),
    *([f"import {source}"] for source in SOURCES),
]


def prepared(job, size, folder):
    """The call to time."""
    (verb, _, format), dataset = job.partition(" "), folder / "dataset"
    if format in SOURCES:
        SOURCES[format](folder / format, size, pictures(size))
    return {
        "record": partial(record, dataset, size, pictures(size) if verb == "record" else None),
        "list": partial(datasets, str(dataset)),
        "label": partial(datasets, str(dataset), ["all"], success=Success.yes),
        "export": partial(export_dataset, dataset, format, folder / format),
        "import": partial(import_dataset, folder / format, folder / f"from {format}", RATE),
    }[verb]


def work(job, size, folder):
    call = prepared(job, size, folder)
    started, cpu = time.perf_counter(), time.process_time()
    try:
        with Path(os.devnull).open("w", encoding="utf-8") as nowhere, redirect_stdout(nowhere):
            call()
    except WorldsimError as error:
        return f"refused in {time.perf_counter() - started:.2f} s: {error}"
    # A forked child's getrusage would start from its parent's size.
    peak = int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 1000
    return time.perf_counter() - started, time.process_time() - cpu, peak


def measured(job, size, folder, cap):
    """Seconds, CPU seconds and megabytes, or why there are none."""
    verb, _, format = job.partition(" ")
    if verb == "import" and format in FORMATS and not (folder / format).exists():
        return "there is no export to import"
    command = [sys.executable, __file__, "--cap", str(cap), "--work", json.dumps([job, size, str(folder)])]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{job} failed at {size}:\n{done.stderr}")
    if verb == "import":
        for used in (format, f"from {format}"):
            shutil.rmtree(folder / used, ignore_errors=True)
    return json.loads(done.stdout)


def lines(jobs, sizes, scratch, cap):
    def line(job):
        results = [measured(job, size, scratch / str(n), cap) for n, size in enumerate(sizes)]
        return next((result for result in results if isinstance(result, str)), None) or "".join(
            f"{usual:10.{digits}f}{large:8.{digits}f}{large / usual:7.1f}"
            for usual, large, digits in zip(*results, (2, 2, 0), strict=True)
        )

    return "\n".join(f"{job:20}{line(job)}" for job in jobs)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("axes", nargs="*", help=f"of {', '.join(AXES)}; by default all")
    parser.add_argument("--only", default="", metavar="FORMAT", help="export and import only this")
    parser.add_argument("--cap", type=int, default=800, metavar="MB")
    parser.add_argument("--work", type=json.loads, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.axes) - set(AXES):
        parser.error(f"there is no axis {unknown.pop()}")
    if options.work:
        resource.setrlimit(resource.RLIMIT_DATA, (options.cap * 10**6,) * 2)
        job, size, folder = options.work
        print(json.dumps(work(job, Size(*size), Path(folder))))
        return
    for axis in options.axes or AXES:
        (title, size), grown = AXES[axis], "episodes" if axis == "episodes" else "steps"
        sizes = size, size._replace(**{grown: 10 * getattr(size, grown)})
        print(f"\n{title}, within {options.cap} MB")
        print(" " * 20 + "".join(f"{unit:>10}{'×10':>8}{'ratio':>7}" for unit in ("seconds", "CPU", "MB")))
        with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(1 + (axis == "episodes")) as pool:
            os.environ["WORLDSIM_HOME"] = scratch
            run = partial(lines, sizes=sizes, scratch=Path(scratch), cap=options.cap)
            print(run(FIRST), flush=True)
            for text in pool.map(run, [chain for chain in CHAINS if options.only in chain[0]]):
                print(text, flush=True)


if __name__ == "__main__":
    main()
