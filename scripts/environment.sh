#!/usr/bin/env bash
# Makes .venv and installs worldsim into it. It does nothing while pyproject.toml is unchanged.
set -euo pipefail
cd "$(dirname "$0")/.."

TORCH=2.13.0 # the release that the tests run on
stamp=.venv/installed${WITH_TEST_TOOLS:+-with-tools}.toml
cmp -s pyproject.toml "$stamp" && exit

find_python() {
    for name in ${PYTHON:-python3 python3.13 python3.12 python3.11}; do
        "$name" -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 14))' 2>/dev/null &&
            echo "$name" && return
    done
    echo "worldsim needs Python 3.11, 3.12 or 3.13. Install one, or name it: make run PYTHON=..." >&2
    return 1
}

install() { .venv/bin/python -m pip install --quiet --disable-pip-version-check "$@"; }

if [ ! -x .venv/bin/pip ]; then
    python=$(find_python)
    "$python" -m venv .venv # where Debian has split off venv, this prints the command that installs it
fi
echo "Installing worldsim into .venv. The first time takes a few minutes."

# On Linux, PyPI's torch brings several GB of CUDA libraries.
if [ "$(uname)" = Linux ] && ! nvidia-smi >/dev/null 2>&1 && ! .venv/bin/python -c 'import torch' 2>/dev/null; then
    install "torch==$TORCH+cpu" 2>/dev/null ||
        install --retries 1 --index-url https://download.pytorch.org/whl/cpu "torch==$TORCH" 2>/dev/null ||
        echo "No CPU build of torch could be had, so the larger one is installed."
fi
install --editable ".${WITH_TEST_TOOLS:+[dev]}"

# Compile the first world now, so that the window need not.
.venv/bin/python -c 'from worldsim.sim import make_env; make_env("pusht")'
cp pyproject.toml .venv/installed.toml
cp pyproject.toml "$stamp"
