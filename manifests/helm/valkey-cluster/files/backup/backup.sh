#!/bin/sh
# Adds one set to /backups, or fails and changes no set. The Job tries again.
set -eu
# shellcheck source=../shared/client.sh
. /scripts/client.sh
# shellcheck source=../shared/sets.sh
. /scripts/sets.sh

CATCH_UP_SECONDS=10

field() { sed -n "s/^$1://p"; }

# Prints "HOST ID" for each primary with slots, in the order of their slots.
find_cluster_primaries() {
    for ordinal in $(seq 0 $((PODS - 1))); do
        log_in "$RELEASE-$ordinal.$POD_DOMAIN"
        ask "$RELEASE-$ordinal.$POD_DOMAIN" cluster info | grep -q cluster_state:ok || continue
        ask "$RELEASE-$ordinal.$POD_DOMAIN" cluster nodes | awk -v asked="$RELEASE-$ordinal.$POD_DOMAIN" '
            $3 ~ /master/ && $9 ~ /^[0-9]/ {
                sub(/:[0-9]*@.*/, "", $2)
                print $9 + 0, ($3 ~ /myself/ ? asked : $2), $1
            }' | sort -n | cut -d' ' -f2-
        return
    done
    fail "No member says cluster_state:ok: the cluster is down, has not formed, or refuses the password."
}

# Prints what must not change while the files are taken: the process, and in a cluster its slots and their moves.
describe_primary() { # HOST [ID]
    log_in "$1"
    info=$(ask "$1" info server replication)
    [ "$(echo "$info" | field role)" = master ] || fail "$1 does not answer as a primary."
    echo "run $(echo "$info" | field run_id)"
    # A primary without replicas starts a new stream for the very copy that is taken here.
    [ "$REPLICAS_PER_SHARD" = 0 ] || echo "stream $(echo "$info" | field master_replid)"
    [ -n "${2:-}" ] || return 0
    own=$(ask "$1" cluster nodes | grep "^$2 .*myself") || fail "$1 is not node $2."
    # Only Valkey 9 has these. The list keeps those that have ended, so it also shows one that came and went.
    moves=$(ask "$1" cluster getslotmigrations | awk 'last == "name" || last == "state" {print last, $0} {last = $0}')
    if echo "$own" | grep -q '\[' || echo "$moves" | grep ^state | grep -Eqv 'success|failed|cancelled'; then
        fail "Slots are moving to or from $1, so the files would not fit together."
    fi
    echo "slots $(echo "$own" | cut -d' ' -f9-)"
    echo "$moves"
}

describe_primaries() {
    while read -r host id; do describe_primary "$host" "$id" </dev/null; done <"$scratch/primaries"
}

count_slots() {
    awk '$1 == "slots" {for (i = 2; i <= NF; i++) {n = split($i, ends, "-"); sum += ends[n] - ends[1] + 1}}
        END {print sum + 0}'
}

has_reached() { # HOST STREAM OFFSET
    log_in "$1"
    copy=$(ask "$1" info replication)
    [ "$(echo "$copy" | field master_link_status) $(echo "$copy" | field master_replid)" = "up $2" ] &&
        [ "$(echo "$copy" | field slave_repl_offset)" -ge "$3" ]
}

# Prints a replica that has every write which the primary has taken by now.
find_synced_replica() { # PRIMARY
    log_in "$1"
    info=$(ask "$1" info replication)
    stream=$(echo "$info" | field master_replid) offset=$(echo "$info" | field master_repl_offset)
    deadline=$(($(date +%s) + CATCH_UP_SECONDS))
    while [ "$(date +%s)" -le "$deadline" ]; do
        for replica in $(echo "$info" | sed -n 's/^slave[0-9]*:ip=\([^,]*\),port=6379,state=online.*/\1/p'); do
            has_reached "$replica" "$stream" "$offset" || continue
            echo "$replica"
            return
        done
        sleep 0.5
        log_in "$1"
        info=$(ask "$1" info replication)
    done
    return 1
}

fetch() { # SHARD PRIMARY
    source=$2
    if [ "$REPLICAS_PER_SHARD" != 0 ]; then
        source=$(find_synced_replica "$2") || fail "Shard $1 has no replica that is in sync with its primary $2."
    fi
    echo "Taking shard $1 from $source."
    log_in "$source"
    said=$("$cli" -h "$source" --rdb "$partial/shard-$1.rdb" 2>&1) ||
        fail "Shard $1 could not be copied from $source: $(echo "$said" | tail -n 1)"
}

# All at once, so that the files are of about the same moment.
fetch_all() {
    shard=0 fetches='' failed=no
    while read -r host _; do
        fetch $shard "$host" </dev/null &
        fetches="$fetches $!" shard=$((shard + 1))
    done <"$scratch/primaries"
    for pid in $fetches; do wait "$pid" || failed=yes; done
    [ $failed = no ] || fail "No set was made."
}

seal() {
    total=0
    for file in "$partial"/shard-*.rdb; do
        keys=$(count_keys "$file") || fail "${file##*/} arrived damaged."
        total=$((total + keys))
    done
    echo $total >"$partial/KEYS"
    (cd "$partial" && sha256sum shard-*.rdb KEYS >SHA256SUMS)
    sync "$partial"/* "$partial"
}

# Renamed first, so that no folder with a set's name is ever half removed.
discard() { # FOLDER
    mv "$1" "/backups/.$RELEASE.discarded.$POD_NAME"
    rm -rf "/backups/.$RELEASE.discarded.$POD_NAME"
}

# A release that has lost its keys must not replace all of its backups with empty ones.
prune() {
    last_with_keys=$(newest_with_keys "$RELEASE")
    for name in $(list_sets "$RELEASE" | sort -r | tail -n "+$((KEEP + 1))"); do
        [ "$name" = "$last_with_keys" ] || discard "/backups/$name"
    done
}

if [ -n "$PRIMARY" ]; then echo "$PRIMARY"; else find_cluster_primaries; fi >"$scratch/primaries"
describe_primaries >"$scratch/before"
[ -n "$PRIMARY" ] || [ "$(count_slots <"$scratch/before")" = 16384 ] || fail "The primaries do not agree on who has which slots."

# What killed runs have left. A run that is still going loses its folder, and fails.
for leftover in /backups/."$RELEASE".partial.* /backups/."$RELEASE".discarded.*; do
    [ ! -d "$leftover" ] || discard "$leftover"
done
set_name=$RELEASE-$(date -u +%Y%m%dT%H%M%SZ)
partial=/backups/.$RELEASE.partial.$POD_NAME
trap 'rm -rf "$partial"' EXIT
trap 'exit 1' TERM
mkdir "$partial"

fetch_all
describe_primaries >"$scratch/after"
[ "$(cat "$scratch/before")" = "$(cat "$scratch/after")" ] || fail "Slots moved, or a primary changed, while the files were taken."
seal
mv -T "$partial" "/backups/$set_name"
sync /backups
prune

echo "Made $set_name: $total keys in $shard files. The claim has:"
list_sets "$RELEASE"
