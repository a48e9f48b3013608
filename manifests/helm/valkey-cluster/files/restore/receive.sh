#!/bin/sh
# Runs before each member's server. Until the cluster has formed, the first member of a shard fetches its file, and the
# others wait until it has loaded that: an empty one could be made the primary. Afterwards it does nothing.
set -eu
# shellcheck source=../shared/client.sh
. /scripts/client.sh
# shellcheck source=../shared/sets.sh
. /scripts/sets.sh
# shellcheck source=protocol.sh
. /scripts/protocol.sh
trap 'exit 1' TERM

await() { # COMMAND...
    until has_formed; do
        "$@" && return
        sleep 0.5
    done
    echo "The cluster has formed, so there is nothing to restore."
    exit
}

setting() { # NAME DEFAULT
    awk -v name="$1" -v value="$2" 'tolower($1) == name {value = $2} END {print value}' /etc/valkey/valkey.conf | tr -d "\"'"
}

read_offer() {
    ask "$SOURCE" get restore >"$scratch/offer"
    read -r job name files <"$scratch/offer" && [ "$files" -gt 0 ] 2>/dev/null
}

has_data() {
    for path in nodes.conf "$snapshot" "$log_folder" "$log"; do
        [ ! -e "$path" ] || return 0
    done
    return 1
}

describe_file() {
    ask "$SOURCE" get "file:$SHARD" >"$scratch/file"
    read -r bytes sum <"$scratch/file" && [ "$bytes" -gt 0 ] 2>/dev/null
}

# The client ends what it prints with a newline.
fetch_piece() { # NUMBER BYTES
    ticket=$(cat /proc/sys/kernel/random/uuid)
    ask "$SOURCE" rpush requests "$ticket $SHARD $1" | grep -q '^[0-9]' || return 1
    timeout 60 "$cli" -h "$SOURCE" --raw brpoplpush "piece:$ticket" "piece:$ticket" 30 >"$scratch/piece" 2>/dev/null
    ask "$SOURCE" del "piece:$ticket" >/dev/null
    [ "$(wc -c <"$scratch/piece")" -eq $(($2 + 1)) ]
}

download() {
    await describe_file
    : >.download
    piece=0
    while left=$((bytes - piece * PIECE_BYTES)) && [ $left -gt 0 ]; do
        size=$((left < PIECE_BYTES ? left : PIECE_BYTES))
        await fetch_piece $piece $size
        head -c $size "$scratch/piece" >>.download || fail "The volume of $POD_NAME has no room for $bytes bytes."
        piece=$((piece + 1))
    done
    rm "$scratch/piece"
    [ "$(sha256sum <.download)" = "$sum  -" ] || fail "shard-$SHARD.rdb arrived damaged, and is fetched again."
}

# A server with an append-only file ignores the snapshot, so the file becomes the base of that.
install_download() {
    sync .download
    if [ "$APPEND_ONLY" = no ]; then
        mv .download "$snapshot"
    else
        mkdir -p .log
        mv .download ".log/$log.1.base.rdb"
        echo "file $log.1.base.rdb seq 1 type b" >".log/$log.manifest"
        sync .log/* .log
        mv .log "$log_folder"
    fi
    sync .
}

is_first_member_loaded() {
    first=$((${POD_NAME##*-} - NODE))
    [ "$LAYOUT" != valkey-cli ] || first=$SHARD
    [ "$(ask "${POD_NAME%-*}-$first.$POD_DOMAIN" ping)" = PONG ]
}

cd /data
snapshot=$(setting dbfilename dump.rdb)
log=$(setting appendfilename appendonly.aof)
log_folder=$(setting appenddirname appendonlydir)
log_in "$SOURCE"

has_formed || echo "Waiting for the set. If this lasts, see: kubectl logs -l app.kubernetes.io/name=valkey-cluster-restore." \
    "If nothing is to be restored, remove the value restore.set and delete this pod."
await read_offer
if has_data && ! grep -qsx "$job $name" .restore; then
    fail "The volume of $POD_NAME already has data, which a restore never replaces." \
        "Uninstall, and then either delete the release's data claims or install without restore.set."
fi
echo "$job $name" >.restore
sync .restore
[ -n "$SHARD" ] || fail "shardwarden has not given $POD_NAME its shard. Delete the pod once shardwarden runs."

if [ "$SHARD" -ge "$files" ]; then
    echo "The set $name has no file for shard $SHARD, which starts empty."
elif [ "$NODE" = 0 ]; then
    if ! has_data; then
        download
        install_download
    fi
    echo "Starting from shard-$SHARD.rdb of $name."
else
    echo "Waiting until the first member of shard $SHARD has loaded its file."
    await is_first_member_loaded
fi
