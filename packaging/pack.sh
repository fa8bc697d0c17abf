#!/usr/bin/env bash
# usage: pack.sh OUTPUT PROGRAM STATIC_LIBRARIES AGENT...
# Writes PROGRAM, stripped, and after it a zip archive of the agents and of the licences of all that is inside.
set -euo pipefail

output=$1 program=$2 built=$3
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work"/{agents,licences} "$(dirname "$output")"
for agent in "${@:4}"; do
  strip -o "$work/agents/${agent##*/}" "$agent"
done

cp "$(dirname "$0")/../LICENSE" "$work/licences/hotline"
cp "$built"/*.copyright /usr/share/common-licenses/{Apache-2.0,GPL-2,GPL-3,LGPL-2.1,LGPL-3} "$work/licences"
# The linker has listed what it took from each archive. The last few libraries are only headers.
mapfile -t packages < <(cut -f2 "$program.members" | sed -n 's/(.*//p' | sort -u | xargs realpath -qe |
  grep '^/usr/lib/' | xargs dpkg-query --search | cut -d: -f1 | sort -u)
# shellcheck disable=SC2016  # The fields are dpkg-query's.
dpkg-query -W -f '${Package} ${source:Package}=${source:Version}\n' \
  "${packages[@]}" libcli11-dev libprotozero-dev libzycore-dev nlohmann-json3-dev |
  while read -r package source; do
    cp "/usr/share/doc/$package/copyright" "$work/licences/$source.copyright"
  done
cat >"$work/licences/README" <<'TEXT'
Each NAME=VERSION.copyright is that of a library in this file. Its source is Debian's package of that name and
version, unchanged: `apt-get source NAME=VERSION`. To use another build of one, such as those under the LGPL,
install it and run `./dev package` in Hotline's source, which links this file again.
TEXT

strip -o "$work/hotline" "$program"
(cd "$work" && zip -q -9 -X -r archive.zip agents licences && cat archive.zip >>hotline && zip -q -A hotline)
install -m 755 "$work/hotline" "$output"
