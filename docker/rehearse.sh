#!/bin/sh
# Runs the Dockerfile's install without Docker, on the files that .dockerignore includes, and
# streams a few frames with the result. Usage: docker/rehearse.sh [cpu|gpu]
set -eu
export EXTRA="${1:-cpu}"
cd "$(dirname "$0")/.."
root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT

mkdir "$root/source"
sed -n 's/^!//p' .dockerignore | tar -c --exclude __pycache__ -T - | tar -x -C "$root/source"
sed -n "\|^RUN .*/opt/eitflow|{s|^RUN ||; s|/opt/eitflow|$root/eitflow|g; p;}" docker/Dockerfile >"$root/install.sh"
(cd "$root/source" && sh -eux "$root/install.sh")

rm -r "$root/source"
cd "$root"
NUMBA_CACHE_DIR="$root/numba" eitflow/bin/eitflow demo --port 0 --frames 100
