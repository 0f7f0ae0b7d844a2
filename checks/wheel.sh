#!/bin/sh
# Usage: wheel.sh VERSION
# Build the wheel, install it without extras on Python VERSION, and run it outside the checkout.
set -eu
work_directory=$(mktemp -d)
trap 'rm -rf "$work_directory"' EXIT
sh envs/create_venv.sh "$1" "$work_directory/venv"
bin=$work_directory/venv/bin
"$bin/python" -m pip wheel --quiet --no-deps --wheel-dir "$work_directory" .
cp checks/core_install.py "$work_directory"
cd "$work_directory"
"$bin/python" -m pip install --quiet echolyap-*.whl
PATH=$bin:$PATH PYTHONPATH= PYTHONWARNINGS=error "$bin/python" core_install.py
