"""Every node lists every other, so the replies grow with the square of the cluster. A pass must not grow faster."""

import csv
import subprocess

from figures import assert_goals, figure
from local_server import BINARY

# The largest cluster no longer fits in the processor's caches.
ALLOWANCE = 1.5


def test_a_pass_grows_no_faster_than_its_replies():
    output = subprocess.run([BINARY.parent / "tests/bench/planner_pass"], check=True, capture_output=True, text=True)
    situations = {}
    for situation, _, lines, micros in csv.reader(output.stdout.splitlines()):
        situations.setdefault(situation, []).append((int(lines), float(micros)))
    assert len(situations) == 4
    for situation, sizes in situations.items():
        each = [micros / lines for lines, micros in sizes]
        growth = max(each[1] / each[0], each[2] / each[1])
        times = ", ".join(f"{micros / 1000:.3g} ms" for _, micros in sizes)
        figure(
            f"One pass at 6, 60 and 600 members, {situation}",
            f"{times}; time for each line grows {growth:.2f} times at most",
            f"{ALLOWANCE}",
            growth <= ALLOWANCE,
        )
    assert_goals(len(situations))
