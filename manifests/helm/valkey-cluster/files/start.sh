#!/bin/sh
# Starts the server. Without an append-only file a primary restarts with its slots but without its data, and would
# wipe its replicas. So it first waits until one of them is promoted, or until none of them has anything to lose.
set -eu
server=$(command -v valkey-server || command -v redis-server)
cli=$(command -v valkey-cli || command -v redis-cli)
[ -z "${VALKEY_PASSWORD:-}" ] || export REDISCLI_AUTH="$VALKEY_PASSWORD"
# shellcheck source=shared/client.sh # restarts no pod
. /etc/valkey/client.sh # restarts no pod

# By host name, since a replica may have a new IP by now.
former_replicas() {
    [ -f nodes.conf ] || return 0
    me=$(awk '$3 ~ /myself,master/ && NF > 8 {print $1}' nodes.conf)
    awk -v me="$me" '$4 == me && split($2, address, ",") > 1 && address[2] != "" {print address[2]}' nodes.conf
}

# With snapshots off, the file is only what an earlier sync left behind.
has_snapshot() { [ -f dump.rdb ] && ! grep -qx 'save ""' /etc/valkey/valkey.conf; }

may_start() {
    at_risk=no
    for host in $(former_replicas); do
        log_in "$host" # restarts no pod
        case $(timeout 2 "$cli" -h "$host" info persistence replication keyspace 2>/dev/null) in
        *loading:1*) at_risk=yes ;;
        *role:master*keys=*) return 0 ;;
        # After a stop, both start from their snapshots, and nobody would promote it.
        *master_link_down_since_seconds:-1*keys=*) has_snapshot || at_risk=yes ;;
        *keys=*) at_risk=yes ;;
        *role:*) ;;
        *) at_risk=yes ;;
        esac
    done
    [ $at_risk = no ]
}

if [ "$APPEND_ONLY" = no ] && ! may_start; then
    echo "This primary has lost its data. Waiting until a replica is promoted."
    trap 'exit 0' TERM
    until may_start; do sleep 0.3; done
fi

set -- --cluster-announce-ip "$POD_IP" --cluster-announce-hostname "$POD_NAME.$POD_DOMAIN"
[ -z "${VALKEY_PASSWORD:-}" ] || set -- "$@" --requirepass "$VALKEY_PASSWORD" --masterauth "$VALKEY_PASSWORD"
exec "$server" /etc/valkey/valkey.conf --appendonly "$APPEND_ONLY" "$@"
