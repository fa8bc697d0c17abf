#!/usr/bin/env bash
# usage: scripts/unpack.sh GROUP...
# Unpacks the Debian packages of scripts/packages/GROUP-unpacked.txt, each line into a folder named after
# its first, beside the other runtimes. Installing them would start servers, now and at every boot.
set -euo pipefail

root=${HOTLINE_RUNTIMES:-/var/tmp/hotline-runtimes}
for group in "$@"; do
  grep -v '^#' "$(dirname "$0")/packages/$group-unpacked.txt" | while read -ra packages; do
    folder=$root/${packages[0]}
    [[ -f $folder/installed ]] && continue
    echo "Unpacking ${packages[*]}" >&2
    rm -rf "$folder"
    mkdir -p "$folder"
    (cd "$folder" && apt-get download -qq "${packages[@]}")
    for archive in "$folder"/*.deb; do
      dpkg-deb --extract "$archive" "$folder"
      rm "$archive"
    done
    # Debian's erl script names the place where it expects to be installed.
    erl=$folder/usr/lib/erlang/bin/erl
    [[ ! -f $erl ]] || sed -i "s|ROOTDIR=/usr|ROOTDIR=$folder/usr|" "$erl"
    touch "$folder/installed"
  done
done
