#!/usr/bin/env bash
# Makes .venv and installs worldsim into it. It does nothing while pyproject.toml is unchanged.
set -euo pipefail
cd "$(dirname "$0")/.."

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

if [ ! -x .venv/bin/pip ]; then
    python=$(find_python)
    "$python" -m venv .venv # where Debian has split off venv, this prints the command that installs it
fi
echo "Installing worldsim into .venv. The first time takes a few minutes."

bash scripts/cpu_torch.sh .venv/bin/python
.venv/bin/python -m pip install --quiet --disable-pip-version-check --editable ".${WITH_TEST_TOOLS:+[dev]}"

# Compile the worlds that need it now, so that the window need not.
.venv/bin/python -c 'from worldsim.sim import make_env; make_env("pusht"), make_env("grasp")'
cp pyproject.toml .venv/installed.toml
cp pyproject.toml "$stamp"
