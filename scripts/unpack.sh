#!/usr/bin/env bash
# usage: scripts/unpack.sh GROUP...
# Unpacks the Debian packages of scripts/packages/GROUP-unpacked.txt, each into a folder of its name beside
# the other runtimes. Installing them would start servers, and start them again at every boot.
set -euo pipefail

root=${HOTLINE_RUNTIMES:-/var/tmp/hotline-runtimes}
for group in "$@"; do
  grep -v '^#' "$(dirname "$0")/packages/$group-unpacked.txt" | while read -r package; do
    folder=$root/$package
    [[ -f $folder/installed ]] && continue
    echo "Unpacking $package" >&2
    rm -rf "$folder"
    mkdir -p "$folder"
    (cd "$folder" && apt-get download -qq "$package" && dpkg-deb --extract ./*.deb . && rm ./*.deb)
    touch "$folder/installed"
  done
done
