#!/usr/bin/env bash
# Installs the programs that the tests run, where they are missing: from conda-forge into .tools
# if micromamba is available, and otherwise from Debian.
set -euo pipefail

PATH="$PATH:$PWD/.tools/bin"
is_missing() { ! command -v "$1" >/dev/null; }

# conda-forge's Prometheus lacks promtool, so that comes from Debian.
for program in redis-server docker-compose geckodriver; do
  if is_missing "$program" && ! is_missing micromamba; then
    [ -d .tools ] && subcommand=install || subcommand=create
    micromamba "$subcommand" --yes --quiet --prefix "$PWD/.tools" --channel conda-forge "$program" || true
  fi
done

missing_programs=()
# Debian 12's docker-compose is too old, and it has no geckodriver; without them, their tests skip.
for program in redis-server prometheus chromium curl ffmpeg; do
  if is_missing "$program"; then missing_programs+=("$program"); fi
done
if ! is_missing geckodriver && is_missing firefox && is_missing firefox-esr; then
  missing_programs+=(firefox-esr)
fi
[ ${#missing_programs[@]} -eq 0 ] && exit 0

if is_missing apt-get; then
  echo "The tests need these programs on PATH: ${missing_programs[*]}" >&2
  exit 1
fi
[ "$(id -u)" -eq 0 ] && as_root=() || as_root=(sudo)
"${as_root[@]}" apt-get update --quiet
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
  apt-get install --yes --quiet --no-install-recommends "${missing_programs[@]}"
