#!/bin/sh
# The readiness probe. Its argument is "ping", or a line that CLUSTER INFO must have.
cli=$(command -v valkey-cli || command -v redis-cli)
[ -z "${VALKEY_PASSWORD:-}" ] || export REDISCLI_AUTH="$VALKEY_PASSWORD"
case $1 in
ping) "$cli" ping | grep -q PONG ;;
*) "$cli" cluster info | grep -q "$1" ;;
esac
