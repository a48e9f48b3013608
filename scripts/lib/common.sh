# shellcheck shell=bash
# What every script needs: paths, messages, root and waiting.

export ROOT
ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
export SHARDWARDEN_CACHE=${SHARDWARDEN_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/shardwarden}
export PATH=$PATH:/usr/sbin:/sbin PYTHONDONTWRITEBYTECODE=1

say() { printf '==> %s\n' "$*" >&2; }

die() {
    printf '%s: %s\n' "${0##*/}" "$*" >&2
    exit 1
}

has() { command -v "$1" >/dev/null; }

# A script's opening comment is its help.
usage() { sed -n '2,/^[^#]/s/^# \?//p' "$0"; }

bad_usage() {
    printf '%s: %s\n\n' "${0##*/}" "$*" >&2
    usage >&2
    exit 2
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    else
        has sudo || die "'$1' needs root, and there is no sudo"
        # shellcheck disable=SC2046 # one word for each name
        sudo --preserve-env="$(printf '%s,' $(compgen -e SHARDWARDEN_))CI" "$@"
    fi
}

# SHARDWARDEN_PATIENCE multiplies the time, for a machine that is emulated.
await() { # SECONDS WHAT CMD...
    local started=$SECONDS limit=$(($1 * ${SHARDWARDEN_PATIENCE:-1}))
    until "${@:3}" >/dev/null 2>&1; do
        ((SECONDS - started < limit)) || die "no $2 after $limit s"
        sleep 0.25
    done
}

# Runs CMD, and shows its output only if it fails. CMD has to be a program: bash ignores -e in a tested function.
quietly() {
    local output
    output=$("$@" 2>&1) || {
        printf '%s\n' "$output" >&2
        die "failed: $*"
    }
}

# Runs CMD while no other clone or lab works on NAME in the cache.
exclusively() { # NAME CMD...
    mkdir -p "$SHARDWARDEN_CACHE/locks"
    [[ -e $SHARDWARDEN_CACHE/locks/$1 ]] || touch "$SHARDWARDEN_CACHE/locks/$1"
    (
        flock 9
        "${@:2}"
    ) 9<"$SHARDWARDEN_CACHE/locks/$1"
}
