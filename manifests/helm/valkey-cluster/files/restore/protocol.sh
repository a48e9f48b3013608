# shellcheck shell=sh
# What serve.sh and receive.sh agree on. The keys of the server between them:
#   restore         "JOB_UID SET FILES", once the set has been checked
#   file:SHARD      "BYTES SHA256"
#   requests        a list of "TICKET SHARD PIECE_NUMBER"; the answer comes in the list piece:TICKET

# shellcheck disable=SC2034
PIECE_BYTES=8388608

# shardwarden's record outlives every pod and claim, and goes with the release. So a release is restored only once.
has_formed() { grep -qs '"formed": *true' /record/record.json; }
