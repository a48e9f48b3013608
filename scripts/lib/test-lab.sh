# shellcheck shell=bash
# The parts of scripts/test that run in labs of their own.

IMAGE=build/image.tar
# These tests mostly wait, so more of them run at once than there are cores. loadgroup deals them one by one.
E2E_WORKERS=6

# A user without a lab still gets every other part. CI has to run them all.
lab_can_start() { # PART
    local reason
    reason=$(scripts/lab check 2>&1) && return
    say "$1 cannot run: ${reason##*$'\n'}"
    if [[ -n ${CI:-} ]]; then tally 0 1 0 "$1: no lab"; else tally 0 0 1 "$1: no lab"; fi
    return 1
}

need_lab_and_image() {
    need python promtool applications clients valkey lab redis
    scripts/image --archive "$IMAGE"
}

prepare_for_lab() {
    build_program
    need_lab_and_image
}

# Starts a lab, installs shardwarden, runs pytest, and takes the lab down whatever happens.
in_lab() ( # NAME PYTEST_ARG...
    export SHARDWARDEN_LAB=${SHARDWARDEN_LAB:-test}-$1 SHARDWARDEN_DISPOSABLE_LAB=1
    export SHARDWARDEN_RUNTIME=${SHARDWARDEN_RUNTIME:-crun}
    trap 'scripts/lab down' EXIT
    scripts/lab down
    scripts/lab up >/dev/null
    scripts/lab install "$IMAGE"
    check_suite "$1" scripts/lab run nice -n "${NICENESS:-0}" env PATH="$PATH" /usr/bin/python3 -m pytest \
        --junitxml="$RESULTS/$1.xml" "${@:2}" "${PYTEST_ARGS[@]}"
)

in_two_labs() { # NAME MARKERS
    local second log=$RESULTS/$1-alone.log
    lab_can_start "$1" || return 0
    prepare_for_lab
    scripts/build-previous
    say "Running the disruptive tests in a second lab; their output follows at the end"
    # These run one by one, so they would end last if they had to queue for the CPU.
    NICENESS=-15 in_lab "$1-alone" tests/e2e -m "disruptive and $2" -v --durations=10 >"$log" 2>&1 &
    second=$!
    trap 'kill $second 2>/dev/null; wait; cat "$log"' EXIT
    in_lab "$1" tests/e2e -m "not disruptive and $2" -n "$E2E_WORKERS" --dist loadgroup -v --durations=10
    wait "$second"
    trap - EXIT
    cat "$log"
}

part_e2e() { in_two_labs e2e "not variation"; }
part_variations() { in_two_labs variations variation; }

part_release() {
    lab_can_start release || return 0
    need python clients valkey lab redis shells scanner
    export SHARDWARDEN_BUILT=$RESULTS/built
    tests/release/build "$SHARDWARDEN_BUILT"
    IMAGE=$SHARDWARDEN_BUILT/git/image.tar in_lab release tests/release -v
}

part_bench() {
    lab_can_start bench || return 0
    need go
    prepare_for_lab
    configure build -DSHARDWARDEN_BENCH=ON
    build build constant_server planner_pass
    in_lab bench tests/bench -sv
}

part_soak() {
    lab_can_start soak || return 0
    prepare_for_lab
    in_lab soak tests/soak -sv
}
