import pytest

pytest.register_assert_rewrite("harness")

from figures import pytest_terminal_summary  # noqa: E402, F401
from harness.fixtures import *  # noqa: E402, F403
