"""One module for each format of `worldsim-export`. A new file here is a new format.

- Its name is the format's: `lerobot_v2_1.py` is `--format lerobot-v2.1`.
- The first line of its docstring, "Title. What it is for.", describes it in --help and in the window.
- `write(reel: Reel, target: Target) -> list[str]` writes the files, and returns lines of advice.
- `HOLDS_VIDEO = True` says that it encodes with `target.codec`, so that --video applies.
"""
