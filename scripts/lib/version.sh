# shellcheck shell=bash
# The one version number, which stands in CMakeLists.txt.

project_version() { sed -n 's/^project(shardwarden VERSION \([^ ]*\).*/\1/p' "$ROOT/CMakeLists.txt"; }
