# shellcheck shell=sh
# A set is the folder /backups/RELEASE-TIME, with shard-N.rdb from 0, KEYS (their count) and SHA256SUMS.
server=$(command -v valkey-server || command -v redis-server)
# Not an emptyDir, which would make `kubectl drain` and the cluster autoscaler refuse the pod.
scratch=/dev/shm

# Ends the script, with the reason in the log and in the pod's status.
fail() {
    echo "$*" | tee -a /dev/termination-log >&2
    exit 2
}

# The sets of one release, or with "" of all, oldest first.
list_sets() { # RELEASE
    for path in /backups/*-[0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]T[0-9][0-9][0-9][0-9][0-9][0-9]Z; do
        [ -d "$path" ] || continue
        [ -z "$1" ] || [ "${path%-*}" = "/backups/$1" ] || continue
        echo "${path##*-} ${path##*/}"
    done | sort | cut -d' ' -f2
}

newest_with_keys() { # RELEASE
    list_sets "$1" | while read -r each; do grep -qx 0 "/backups/$each/KEYS" || echo "$each"; done | tail -n 1
}

# Reads the whole file, and prints how many keys it has. The server is the checker when it runs under that name.
count_keys() { # FILE
    checker=$scratch/$(basename "$server" -server)-check-rdb
    [ -L "$checker" ] || ln -s "$server" "$checker"
    report=$("$checker" "$1" 2>&1) || {
        echo "$report" | tail -n 12 >&2
        return 1
    }
    echo "$report" | awk '/^\[info\] [0-9]+ keys read/ {print $2}'
}
