#!/usr/bin/env bash
# Builds, from Debian's source packages, the static libraries that the packed file needs and Debian lacks:
# Zydis, fmt, debuginfod's client, and a curl that needs only Mbed TLS. They are kept beside the other runtimes.
set -euo pipefail

folder=${HOTLINE_RUNTIMES:-/var/tmp/hotline-runtimes}/static-libraries
# What they are made of. A security update of curl, or a change here, has them built again.
recipe=$(sha256sum <"$0" && dpkg-query -W libzydis-dev libfmt-dev libdebuginfod-dev libcurl4-gnutls-dev libmbedtls-dev)
[[ -f $folder/installed && $(<"$folder/installed") == "$recipe" ]] && exit
echo "Building static libraries" >&2
scripts=$(realpath "$(dirname "$0")")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

mkdir out
"$scripts/debian_source.sh" bookworm zydis fmtlib elfutils curl

flags=(-O2 -fPIE -DNDEBUG -ffunction-sections -fdata-sections -fstack-protector-strong -D_FORTIFY_SOURCE=2)
# archive NAME SOURCE_OR_FLAG...
archive() {
  mkdir "$1"
  (cd "$1" && gcc -c "${flags[@]}" "${@:2}" && ar rcs "../out/lib$1.a" ./*.o)
}

zydis=$(echo "$work"/zydis-*/)
archive Zydis -DZYDIS_STATIC_BUILD -DZYDIS_DISABLE_ENCODER -I"$zydis/include" -I"$zydis/src" \
  "$zydis"/src/{Decoder*,Formatter*,MetaInfo,Mnemonic,Register,SharedData,String,Utils,Zydis}.c
archive fmt "$work"/fmtlib-*/src/format.cc

elfutils=$(echo "$work"/elfutils-*/)
cat >"$elfutils/config.h" <<TEXT
#define _GNU_SOURCE
#define PACKAGE_NAME "elfutils"
#define PACKAGE_VERSION "$(pkg-config --modversion libdebuginfod)"
#define HAVE_ERROR_H 1
#define HAVE_DECL_MEMPCPY 1
#define HAVE_DECL_POWEROF2 1
#define HAVE_DECL_REALLOCARRAY 1
#include "eu-config.h"
TEXT
archive debuginfod -Wno-deprecated-declarations \
  -I"$elfutils" -I"$elfutils/lib" -I/usr/include/elfutils "$elfutils/debuginfod/debuginfod-client.c"

without=(-DCURL_DISABLE_{ALTSVC,COOKIES,DICT,DOH,FTP,GOPHER,HSTS,IMAP,LDAP,LDAPS,MQTT,NTLM,POP3,RTSP,SMB,SMTP}"=ON"
  -DCURL_DISABLE_{TELNET,TFTP}"=ON"
  -D{BUILD_CURL_EXE,BUILD_SHARED_LIBS,BUILD_TESTING,ENABLE_MANUAL,USE_LIBIDN2,CURL_USE_LIBPSL,CURL_USE_LIBSSH2}"=OFF")
cmake -S curl-*/ -B curl -G Ninja -DCMAKE_C_FLAGS="${flags[*]} -O1" -DCURL_USE_MBEDTLS=ON \
  -DCURL_CA_BUNDLE=none -DCURL_CA_PATH=none "${without[@]}" >curl.log 2>&1 || { cat curl.log; exit 1; }
cmake --build curl --parallel "$(nproc)" --target libcurl >curl.log || { cat curl.log; exit 1; }
cp curl/lib/libcurl.a out

# For the list of licences.
for name in zydis fmtlib elfutils curl; do
  cp "$name"-*/debian/copyright "out/$name=$(dpkg-parsechangelog -l "$name"-*/debian/changelog -S Version).copyright"
done
rm -rf "$folder"
mkdir -p "$folder"
cp out/* "$folder"
echo "$recipe" >"$folder/installed"
