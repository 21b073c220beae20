"""Each import, beside only reading the same files with their format's own reader or library.

Run `.ci/readers` once first: it builds the environments that LeRobot runs in.
An import also checks every row, and compresses, writes and syncs the dataset. Pictures keep their size here.
"""

import os
import tempfile
from pathlib import Path

import av
import cv2
import h5py
import zarr
from lerobot_peer import ask, read_in_order, timed
from made_up_sources import RATE, SOURCES, Size, pictures, record

from worldsim.exporters import export_dataset, import_dataset
from worldsim.recorders.console import print_table
from worldsim.recorders.framing import Framing

SIZES = Size(10, 200), Size(4, 50, 1, 480, 640)
EXPORTS = "lerobot", "lerobot-v2.1", "zarr", "hdf5"
LEROBOTS = {"lerobot": ("LeRobot 0.7.1", "torchcodec"), "lerobot-v2.1": ("LeRobot 0.3.3", "pyav")}


def read_zarr(folder):
    for _, array in zarr.open_group(folder / "data", mode="r").arrays():
        array[:]


def read_hdf5(folder):
    def read(name, item):
        if isinstance(item, h5py.Dataset):
            item[:]

    for path in folder.glob("*.hdf5"):
        with h5py.File(path) as file:
            file.visititems(read)


def read_videos(folder):
    for path in folder.glob("*.mp4"):
        with av.open(path) as video:
            to_rgb = av.video.reformatter.VideoReformatter()
            for picture in video.decode(video=0):
                to_rgb.reformat(picture, format="rgb24", threads=1).to_ndarray()


def read_pictures(folder):
    for path in folder.glob("*.jpg"):
        cv2.imread(path)


LIBRARIES = {
    "zarr": ("zarr", read_zarr),
    "hdf5": ("h5py", read_hdf5),
    "play-data": ("h5py", read_hdf5),
    "worldcam": ("PyAV", read_videos),
    "nerfstudio": ("OpenCV", read_pictures),
}


def make_sources(folder, size):
    frames = pictures(size, noise=2)
    record(folder / "dataset", size, frames)
    for format in EXPORTS:
        export_dataset(folder / "dataset", format, folder / format)
    for format, make in SOURCES.items():
        make(folder / format, size, frames)


def baseline(format, sources):
    if format in LEROBOTS:
        name, decoder = LEROBOTS[format]
        return name, ask(format, read_in_order, decoder, *sources)
    name, read = LIBRARIES[format]
    read(sources[0])  # loads what it needs
    return name, [timed(read, source) for source in sources]


def rows(work):
    folders, original = [work / str(size.width) for size in SIZES], Framing.parse(size="original")
    for folder, size in zip(folders, SIZES, strict=True):
        make_sources(folder, size)
    for format in (*EXPORTS, *SOURCES):
        sources = [folder / format for folder in folders]
        import_dataset(sources[0], work / f"warm {format}", RATE)
        name, reads = baseline(format, sources)
        for size, source, theirs in zip(SIZES, sources, reads, strict=True):
            ours = timed(import_dataset, source, source.with_name(f"from {format}"), RATE, framing=original)
            speeds = (f"{size.episodes * size.steps / seconds:.0f}" for seconds, _ in (ours, theirs))
            ratios = (f"{mine / other:.2f}×" for mine, other in zip(ours, theirs, strict=True))
            yield format, f"{size.height}×{size.width}", *speeds, name, *ratios


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["WORLDSIM_HOME"] = scratch
        header = "source", "frames", "imported/s", "only read/s", "by", "time", "CPU"
        print_table(header, rows(Path(scratch)))
    print("time, CPU: the import's, as multiples of only reading.")
