"""CI has 20 minutes, and a pod costs seconds of CPU. What only repeats a test is left to `scripts/test variations`."""

import pytest


def variation(*values, **options):
    return pytest.param(*values, marks=pytest.mark.variation, **options)
