#!/usr/bin/env bash
# usage: scripts/debian_source.sh RELEASE ARGUMENT...
# Runs `apt-get source ARGUMENT...` for that release of Debian, from the archives that the system uses. apt gets
# lists of its own, so this needs no root and changes no setting.
set -euo pipefail

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work"/{lists/partial,sources}
ours=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
# shellcheck disable=SC2016  # The fields are apt's.
apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE) $(COMPONENT)' 'Created-By: Packages' |
  sed -nE "s/^(\S+) $ours(-security|-updates)? main$/deb-src \1 $1\2 main/p" | sort -u >"$work/sources.list"
apt=(apt-get -qq -o "Dir::Etc::SourceList=$work/sources.list" -o "Dir::Etc::SourceParts=$work/sources"
  -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work" -o APT::Sandbox::User="$(id -un)")
"${apt[@]}" update
"${apt[@]}" source "${@:2}" >/dev/null
