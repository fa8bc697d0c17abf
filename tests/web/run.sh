#!/usr/bin/env bash
# Runs one TypeScript file of web/tests in Node. Status 77 tells ctest that it was skipped.
# usage: HOTLINE=build/hotline tests/web/run.sh web/tests/NAME.test.ts [ARGUMENT...]
set -euo pipefail

SOURCE_DIR=$(realpath "$(dirname "$0")/../..")
HOTLINE=$(realpath "${HOTLINE:-$SOURCE_DIR/build/hotline}")
CHROMIUM=${CHROMIUM:-$(command -v chromium || true)}
NODE_PATH=$SOURCE_DIR/web/node_modules
export SOURCE_DIR HOTLINE CHROMIUM NODE_PATH
if [[ -z $CHROMIUM || ! -d $NODE_PATH/playwright-core ]]; then
  echo "skipped: needs Chromium and web/node_modules, which ./dev test installs"
  exit 77
fi

bundle=$(mktemp --suffix .cjs)
trap 'rm -f "$bundle"' EXIT
esbuild "$1" --bundle --platform=node --external:playwright-core --sourcemap=inline --log-level=warning >"$bundle"
node --enable-source-maps "$bundle" "${@:2}"
