#!/usr/bin/env bash
# Installs the runtime versions that Debian lacks, from conda-forge, each in a folder of its own such
# as openjdk-21. The tests use those that they find, and skip the rest.
set -euo pipefail

root=${HOTLINE_RUNTIMES:-/var/tmp/hotline-runtimes}
for version in openjdk={8,11,21,25} php={7.4,8.0,8.1,8.5} erlang={26,27,28,29}; do
  folder=$root/${version/=/-}
  [[ -f $folder/installed ]] && continue
  echo "Installing $version" >&2
  rm -rf "$folder"
  micromamba create --quiet --yes --prefix "$folder" --override-channels --channel conda-forge "$version" >/dev/null
  touch "$folder/installed"
done
