#!/usr/bin/env bash
# Snakemake runs this in the checkout, once it has built the environment.
# The scoreboard's package asks for much that its flows do not need, and for an older pandas.
set -euo pipefail
python -m pip install --no-deps --editable . dysts==0.96
