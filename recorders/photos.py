"""Reading a photo."""

from pathlib import Path

import numpy as np

from worldsim.recorders.errors import WorldsimError, one_line
from worldsim.recorders.spec import Frame

MOST_BYTES = 200 * 2**20
LONGEST_SIDE = 8192  # of a camera


def read_photo(path: Path) -> Frame:
    """Upright and in RGB. One that is larger than any camera is thinned out."""
    import cv2

    try:
        if not path.is_file() or not 0 < path.stat().st_size <= MOST_BYTES:
            raise WorldsimError(f"{path} is not a photo of at most {MOST_BYTES >> 20} MB.")
        photo = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)
    except (OSError, cv2.error) as error:
        raise WorldsimError(f"Cannot read {path}: {one_line(error)}") from error
    if photo is None:
        raise WorldsimError(f"{path} is not a PNG, JPEG, WebP, TIFF or BMP picture.")
    stride = 1 + max(photo.shape) // LONGEST_SIDE
    return np.ascontiguousarray(photo[::stride, ::stride, ::-1], np.uint8)
