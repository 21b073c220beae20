"""One module for each format of `worldsim import`. A new file here is a new format.

- The first line of its docstring, "Title. What to give.", is shown when no reader knows a source.
- `recognises(path: Path) -> bool` tells its files from all others. Readers are asked in name order.
- `read(path: Path, fps: float | None) -> Reel` gives the episodes. `exporters.reading` has the parts.

Modules whose names begin with an underscore are parts of readers.
"""
