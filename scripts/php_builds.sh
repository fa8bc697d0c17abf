#!/usr/bin/env bash
# Builds the kinds of PHP that no package has, from Debian 13's source package, beside the other runtimes.
# Both are thread-safe: php-8.4-zts has the hybrid VM, and php-8.4-call the call VM that clang gives.
set -euo pipefail

root=${HOTLINE_RUNTIMES:-/var/tmp/hotline-runtimes}
zts=$root/php-8.4-zts
call=$root/php-8.4-call
[[ -f $call/installed ]] && exit
echo "Building php=8.4, thread-safe" >&2
scripts=$(realpath "$(dirname "$0")")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

"$scripts/debian_source.sh" trixie --download-only php8.4
apt-get download -qq -o APT::Sandbox::User=root apache2-dev libapr1-dev libaprutil1-dev
for archive in *.deb; do dpkg-deb --extract "$archive" apache; done
tar -xf php8.4_*.orig.tar.xz --strip-components=1 --exclude=tests

rm -rf "$zts" "$call"
mkdir -p {"$zts","$call"}/{bin,lib}
# Signals are left to the host, as FrankenPHP needs.
EXTENSION_DIR=$zts/lib ./configure --quiet --prefix="$zts" --disable-all --disable-phpdbg --without-pear --with-external-pcre \
  --enable-{zts,embed,opcache,tokenizer,ctype,pcntl,posix} --disable-zend-signals CFLAGS=-O0 >/dev/null
make --silent install-headers >/dev/null
install scripts/php-config "$zts/bin"
sed -i '/HAVE_GCC_GLOBAL_REGS/d' main/php_config.h
make --silent -j "$(nproc)" -f "$scripts/php_builds.mk" builds "ZTS=$zts" "CALL=$call" \
  "APACHE_FLAGS=-Iapache/usr/include/apache2 -Iapache/usr/include/apr-1.0"
touch "$zts/installed" "$call/installed"
