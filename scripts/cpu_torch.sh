#!/usr/bin/env bash
# On Linux, PyPI's torch brings several GB of CUDA libraries. Without a GPU, this gives a Python the CPU build.
# Usage: cpu_torch.sh PYTHON [PIP OPTIONS]
set -euo pipefail
TORCH=2.13.0 # the release that the tests run on
python=$1
shift

install() { "$python" -m pip install --quiet --disable-pip-version-check "$@" 2>/dev/null; }

if [ "$(uname)" = Linux ] && ! nvidia-smi >/dev/null 2>&1 && ! "$python" -c 'import torch' 2>/dev/null; then
    install "$@" "torch==$TORCH+cpu" ||
        install "$@" --retries 1 --index-url https://download.pytorch.org/whl/cpu "torch==$TORCH" ||
        echo "No CPU build of torch could be had, so the larger one is installed."
fi
