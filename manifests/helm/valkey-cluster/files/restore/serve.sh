#!/bin/sh
# Checks a set, and hands its files to the members until the cluster has formed. The claim may be reachable from this
# node alone, and the image need have no network tool but Valkey, so the files travel in pieces through a server's lists.
set -eu
# shellcheck source=../shared/client.sh
. /scripts/client.sh
# shellcheck source=../shared/sets.sh
. /scripts/sets.sh
# shellcheck source=protocol.sh
. /scripts/protocol.sh

if has_formed; then
    echo "The cluster has formed, so there is nothing to restore."
    exit
fi

name=$SET
if [ "$name" = latest ]; then
    # A claim may be shared, and the last sets of a release that has lost its keys are empty.
    releases=$(list_sets "" | sed 's/-[^-]*$//' | sort -u)
    ! echo "$releases" | grep -qxF "$RELEASE" || releases=$RELEASE
    [ "$(echo "$releases" | wc -l)" = 1 ] ||
        fail "The claim $CLAIM has sets of several other releases, so name one: $(list_sets "" | tr '\n' ' ')"
    name=$(newest_with_keys "$releases" | grep . || list_sets "$releases" | tail -n 1)
fi
if [ -z "$name" ] || [ ! -d "/backups/$name" ]; then
    fail "The claim $CLAIM has no set $SET. It has: $(list_sets "" | tr '\n' ' ' | grep . || echo none)"
fi
cd "/backups/$name"
said=$(sha256sum -c SHA256SUMS 2>&1) || fail "The set $name is damaged: $(echo "$said" | grep -v ': OK$' | head -n 1)"
files=$(grep -c ' shard-[0-9]*\.rdb$' SHA256SUMS) || fail "The set $name is damaged: SHA256SUMS lists no shard."
if [ "$files" -gt "$SHARDS" ]; then
    fail "The set $name has $files shards, and this release has $SHARDS." \
        "Install it with mode=cluster and shards=$files, and lower shards once it is healthy."
fi
for shard in $(seq 0 $((files - 1))); do
    count_keys "shard-$shard.rdb" >/dev/null ||
        fail "The set $name is damaged, or from a newer server than this image's: shard-$shard.rdb cannot be read."
done

"$server" --dir "$scratch" --save '' --protected-mode no --loglevel warning --requirepass "${VALKEY_PASSWORD:-}" &
trap 'exit 1' TERM
log_in localhost
until ask localhost ping | grep -q PONG; do sleep 0.1; done
for shard in $(seq 0 $((files - 1))); do
    sum=$(awk -v file="shard-$shard.rdb" '$2 == file {print $1}' SHA256SUMS)
    ask localhost set "file:$shard" "$(wc -c <"shard-$shard.rdb") $sum" >/dev/null
done
ask localhost set restore "$JOB_UID $name $files" >/dev/null
echo "Serving $name: $files files."

until has_formed; do
    kill -0 $!
    # shellcheck disable=SC2046 # the words of the request
    set -- $(ask localhost blpop requests 1)
    case ${3:-x}${4:-x} in *[!0-9]*) continue ;; esac
    dd if="shard-$3.rdb" bs="$PIECE_BYTES" skip="$4" count=1 2>/dev/null | "$cli" -x rpush "piece:$2" >/dev/null 2>&1
    ask localhost expire "piece:$2" 60 >/dev/null
done
echo "The cluster has formed from $name."
