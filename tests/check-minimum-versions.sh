#!/usr/bin/env bash
# Installs the package with every runtime dependency at the minimum version that pyproject.toml
# declares, and runs the commands, both brokers and the client on it.
set -euo pipefail

temp_directory=$(mktemp -d)
trap 'rm -rf "$temp_directory"' EXIT

"${PYTHON:-python3}" -m venv "$temp_directory/venv"
"$temp_directory/venv/bin/python" - >"$temp_directory/minimums.txt" <<'PYTHON'
import pathlib, re, tomllib

project = tomllib.loads(pathlib.Path("pyproject.toml").read_text("utf-8"))["project"]
for requirement in project["dependencies"] + project["optional-dependencies"]["cpu"]:
    name, version = re.match(r"([\w.-]+)[^>]*>=([\w.]+)", requirement).groups()
    print(f"{name}=={version}")
PYTHON
"$temp_directory/venv/bin/pip" install --quiet --no-compile --prefer-binary \
  --constraint "$temp_directory/minimums.txt" ".[cpu]"

env -u PYTHONPATH "$temp_directory/venv/bin/python" -m testing.smoke_test "$temp_directory"
