#!/usr/bin/env bash
# Builds the wheel, installs it outside the checkout without torch, and runs the README's first
# example and the demo from it.
set -euo pipefail

temp_directory=$(mktemp -d)
trap 'rm -rf "$temp_directory"' EXIT

"${PYTHON:-python3}" -m venv "$temp_directory/venv"
pip="$temp_directory/venv/bin/pip"
"$pip" wheel --quiet --no-deps --wheel-dir "$temp_directory" .
wheel=$(echo "$temp_directory"/*.whl)
"$pip" install --quiet --no-compile --constraint constraints.txt "${wheel}[cpu]"

cd "$temp_directory"
venv/bin/python -c "import importlib.util as u; assert not u.find_spec('torch')"
venv/bin/eitflow sample-data data
venv/bin/eitflow image data/objects.csv --model tank16 --rig eidors --reference data/empty.csv \
  --out tank.png
test -s tank.png
venv/bin/eitflow demo --frames 100 --port 0
