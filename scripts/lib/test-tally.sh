# shellcheck shell=bash
# Counts results across the runners. Each result is a line of "PASSED FAILED SKIPPED NAME" in $RESULTS/tally.

tally() { echo "$*" >>"$RESULTS/tally"; }

# One program's exit status is one result.
check() { # NAME CMD...
    if "${@:2}"; then tally 1 0 0 "$1"; else tally 0 1 0 "$1"; fi
}

occurrences() { { grep -oE "$1" "$2" || true; } | wc -l; }

# CMD writes a JUnit report to $RESULTS/NAME.xml. A runner that fails with no failed test, or runs none, is a failure.
check_suite() { # NAME CMD...
    local status=0 xml=$RESULTS/$1.xml cases failed skipped
    "${@:2}" || status=$?
    [[ -e $xml ]] || touch "$xml"
    cases=$(occurrences '<testcase ' "$xml")
    failed=$(occurrences '<(failure|error)[ />]' "$xml")
    skipped=$(occurrences '<skipped[ />]' "$xml")
    # Arguments such as -k may rightly select nothing in one of several runs.
    ((status != 5 || ${#PYTEST_ARGS[@]} == 0)) || return 0
    tally $((cases > failed + skipped ? cases - failed - skipped : 0)) \
        $((failed ? failed : status != 0 || cases == 0)) "$skipped" "$1"
}

# A part whose set-up fails counts as one failure, and the other parts still run.
run_part() { # PART
    local started=$SECONDS status
    say "$1"
    set +e
    (
        set -e
        "part_$1"
    )
    status=$?
    set -e
    ((status == 0)) || tally 0 1 0 "set-up of $1"
    say "$1 took $((SECONDS - started)) s"
}

report() {
    touch "$RESULTS/tally"
    awk '{ passed += $1; failed += $2; skipped += $3; name = $0; sub(/^[0-9]+ [0-9]+ [0-9]+ /, "", name) }
        $2 { print "FAILED: " name }
        $3 { print "SKIPPED: " $3 " in " name }
        END {
            printf "%d passed, %d failed%s\n", passed, failed, skipped ? ", " skipped " skipped" : ""
            exit failed > 0 || passed == 0
        }' "$RESULTS/tally"
}
