"""Collects what the benchmarks measure, and prints it at the end as the table of docs/performance.md."""

rows = []


def figure(what, measured, goal="", met=True):
    rows.append((what, measured, goal, met))


def assert_goals(count):
    """The last `count` figures met their goals."""
    assert [row for row in rows[-count:] if not row[3]] == []


def pytest_terminal_summary(terminalreporter):
    terminalreporter.write_line("\n| What | Measured | Goal |\n|---|---|---|")
    for what, measured, goal, met in rows:
        terminalreporter.write_line(f"| {what} | {measured} | {goal}{'' if met else ': **missed**'} |")
