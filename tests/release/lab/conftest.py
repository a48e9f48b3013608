"""These tests install into a lab."""

from harness.fixtures import *  # noqa: F403
