"""The docs' links lead somewhere, and the runbook's commands are run."""

import ast
import re

from harness import ROOT
from harness.runbook import sections

PAGES = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_every_section_of_the_runbook_with_commands_is_run_by_a_test():
    nodes = [node for path in (ROOT / "tests/e2e").glob("*.py") for node in ast.walk(ast.parse(path.read_text()))]
    calls = [node for node in nodes if isinstance(node, ast.Call) and ast.unparse(node.func) == "runbook"]
    opened = {call.args[0].value for call in calls if isinstance(call.args[0], ast.Constant)}
    assert sorted(opened) == sorted(title for title, blocks in sections().items() if blocks)
