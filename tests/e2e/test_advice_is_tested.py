"""Every Warning has a test marked `@pytest.mark.cures("ItsId")`, or is listed here with the reason why not."""

import ast
import re

import pytest

from harness import ROOT

NAMES_NO_CURE = {
    "DataLost": "It reports what has happened.",
    "ReconcileFailed": "It quotes the API server, and the call is tried again.",
    "ReviveShard": "It reports what a rule has done.",
    "Takeover": "It reports what a rule has done.",
}


@pytest.fixture(scope="session", autouse=True)
def _in_lab():
    """These tests only read files."""


def find(pattern, path):
    found = set(re.findall(pattern, (ROOT / path).read_text()))
    assert found, f"{path} no longer has its ids in the form {pattern}"
    return found


def warnings():
    return (
        find(r'=\s*\{\s*"(\w+)",\s*true,', "policy/status/problem.c")
        | find(r'#define FAULT_\w+ "(\w+)"', "policy/access/fault.h")
        | find(r'\{"(\w+)",[^"]*RULE_WARNING', "policy/planner/rules.c")
        | find(r'true, "(\w+)"', "server/reconcile/tell.c")
    )


def cured():
    nodes = [node for path in (ROOT / "tests/e2e").glob("test_*.py") for node in ast.walk(ast.parse(path.read_text()))]
    marks = [node for node in nodes if isinstance(node, ast.Call) and ast.unparse(node.func) == "pytest.mark.cures"]
    return {ast.literal_eval(argument) for mark in marks for argument in mark.args}


def test_the_advice_of_every_warning_is_followed_in_some_test():
    assert sorted(warnings() - cured() - NAMES_NO_CURE.keys()) == [], __doc__


def test_only_warnings_are_marked_or_listed_and_none_is_both():
    assert sorted((cured() | NAMES_NO_CURE.keys()) - warnings()) == []
    assert sorted(cured() & NAMES_NO_CURE.keys()) == []
