# shellcheck shell=sh
# How scripts talk to members. While the password changes, each member has either this pod's or one of those mounted.
cli=$(command -v valkey-cli || command -v redis-cli)

ask() { # HOST COMMAND...
    timeout 2 "$cli" -h "$@" 2>/dev/null | tr -d '\r'
}

# Chooses the password for the calls that follow.
log_in() { # HOST
    unset REDISCLI_AUTH
    [ -z "${VALKEY_PASSWORD:-}" ] || export REDISCLI_AUTH="$VALKEY_PASSWORD"
    for password_file in /etc/valkey-passwords/*; do
        [ -f "$password_file" ] && ask "$1" ping | grep -q NOAUTH || return 0
        REDISCLI_AUTH=$(cat "$password_file")
        export REDISCLI_AUTH
    done
}
