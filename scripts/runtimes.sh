#!/usr/bin/env bash
# Installs the runtime versions that Debian 12 lacks, most from conda-forge, each in a folder of its own such
# as openjdk-21. The tests use those that they find, and skip the rest.
set -euo pipefail

root=${HOTLINE_RUNTIMES:-/var/tmp/hotline-runtimes}
versions=(
  openjdk={8,11,21,25}
  php={7.4,8.0,8.1,8.5}
  erlang={26,27,28,29}
  python={3.9,3.10,3.12,3.13,3.14,3.15} python-freethreading={3.13,3.14}
  nodejs={18,20,22,24,25,26}
  go-nocgo={1.18,1.22,1.26}
  ruby={3.2,3.3,3.4,4.0}
)
for version in "${versions[@]}"; do
  folder=$root/${version/=/-}
  [[ -f $folder/installed ]] && continue
  echo "Installing $version" >&2
  rm -rf "$folder"
  micromamba create --quiet --yes --prefix "$folder" --override-channels --channel conda-forge "$version" >/dev/null
  touch "$folder/installed"
done

"$(dirname "$0")/php_builds.sh"

# Only Debian 13 has PHP 8.4. It is unpacked with its libraries, and pointed at them.
folder=$root/php-8.4
if [[ ! -f $folder/installed && $EUID == 0 ]]; then
  echo "Installing php=8.4" >&2
  rm -rf "$folder"
  debootstrap --download-only --variant=minbase --include=php8.4-cli,php8.4-cgi trixie "$folder/download" >/dev/null
  for archive in "$folder"/download/var/cache/apt/archives/{lib,php,zlib}*.deb; do
    dpkg-deb --extract "$archive" "$folder"
  done
  rm -rf "$folder/download"
  mkdir -p "$folder/bin"
  libraries=$folder/usr/lib/x86_64-linux-gnu
  for program in php php-cgi; do
    patchelf --set-interpreter "$libraries/ld-linux-x86-64.so.2" --force-rpath \
      --set-rpath "$libraries" --output "$folder/bin/$program" "$folder/usr/bin/${program}8.4"
    chmod 755 "$folder/bin/$program"
  done
  touch "$folder/installed"
fi
