#!/bin/sh
# Starts pod 0 as the primary and every other pod as its replica. shardwarden corrects that when another pod leads.
set -eu
server=$(command -v valkey-server || command -v redis-server)

set -- --appendonly "$APPEND_ONLY"
[ "${POD_NAME##*-}" = 0 ] || set -- "$@" --replicaof "${POD_NAME%-*}-0.$POD_DOMAIN" 6379
[ -z "${VALKEY_PASSWORD:-}" ] || set -- "$@" --requirepass "$VALKEY_PASSWORD" --masterauth "$VALKEY_PASSWORD"
exec "$server" /etc/valkey/valkey.conf "$@"
