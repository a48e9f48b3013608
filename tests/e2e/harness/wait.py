"""Waiting for conditions. A timeout only ends a failing test, and measures nothing."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

TIMEOUT = int(os.environ.get("SHARDWARDEN_TIMEOUT", 120))

# What a look at a changing system can raise. The harness's own errors are all OSErrors.
NOT_YET = (AssertionError, LookupError, OSError)


def eventually(check, timeout=TIMEOUT, interval=0.4):
    """Calls `check` until it stops raising, and returns its result. At the timeout its last error is raised."""
    deadline = time.monotonic() + timeout
    while True:
        try:
            return check()
        except NOT_YET:
            if time.monotonic() > deadline:
                raise
        time.sleep(interval)


def wait_until(condition, what, timeout=TIMEOUT, interval=0.4):
    """Calls `condition` until its result is true, and returns that."""

    def check():
        result = condition()
        assert result, f"gave up waiting until {what}"
        return result

    return eventually(check, timeout, interval)


def in_parallel(function, items):
    """Maps `function` over `items`, all at once."""
    with ThreadPoolExecutor(max_workers=32) as pool:
        return list(pool.map(function, items))
