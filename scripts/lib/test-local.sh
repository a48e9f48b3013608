# shellcheck shell=bash
# The parts of scripts/test that need no lab.

FUZZ_SECONDS=3

files() { git ls-files --cached --others --exclude-standard -- "$@"; }
shell_files() { files | xargs grep -slE '^#!(/usr/bin/env bash|/bin/sh)|^# shellcheck shell' --; }

format_is_clean() { files '*.c' '*.h' | xargs clang-format --dry-run --Werror; }
shell_is_clean() { shell_files | xargs shellcheck --source-path="$ROOT"; }

tidy_is_clean() {
    files '*.c' | xargs -P "$(nproc)" -n 4 clang-tidy --quiet -p build-sanitized 2>&1 | sed '/warnings\? generated/d'
}

configure_sanitized() { configure build-sanitized -DSHARDWARDEN_TESTS=ON -DSHARDWARDEN_SANITIZE=address,undefined; }

part_lint() {
    need lint clients workflows
    configure_sanitized
    check clang-format format_is_clean
    check shellcheck shell_is_clean
    check "ruff check" ruff check --quiet --no-cache .
    check "ruff format" ruff format --quiet --no-cache --diff .
    check "helm lint" helm lint --quiet --strict manifests/helm/*
    check actionlint actionlint .github/workflows/*.yaml
    check clang-tidy tidy_is_clean
}

run_ctest() { # DIR LABEL
    check_suite "$2" ctest --test-dir "$1" -L "^$2$" -j "$(nproc)" --output-on-failure --output-junit "$RESULTS/$2.xml"
}

run_pytest() { # NAME ARG...
    check_suite "$1" /usr/bin/python3 -m pytest -q --junitxml="$RESULTS/$1.xml" "${@:2}" "${PYTEST_ARGS[@]}"
}

part_unit() {
    configure_sanitized
    build build-sanitized
    run_ctest build-sanitized unit
}

part_sim() {
    configure build -DSHARDWARDEN_TESTS=ON
    build build sim
    run_ctest build sim
}

part_manifests() {
    need python clients promtool
    run_pytest manifests tests/manifests
}

part_fuzz() {
    need build clang
    check fuzz tests/fuzz/run "$FUZZ_SECONDS"
}

part_hardening() {
    need python clang valkey promtool
    build_program
    check_suite hardening tests/hardening/run --junitxml="$RESULTS/hardening.xml" "${PYTEST_ARGS[@]}"
}
