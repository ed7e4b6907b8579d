# SPDX-License-Identifier: MIT
"""Writes measured figures into the docs.

A page marks each place with two lines, `<!-- COMMAND: NAME -->` and `<!-- end -->`.
"""

import re
from collections.abc import Mapping
from pathlib import Path

from .host import REPO, LabError, say

PERFORMANCE = REPO / "docs/using/performance.md"


def filled(page: Path, command: str, blocks: Mapping[str, str]) -> str:
    """The page's text with new blocks. It must have one place for each, and none left stale."""
    place = re.compile(rf"^(<!-- {re.escape(command)}: (.*) -->\n)"
                       r"(?:(?!<!--).*\n)*(?=<!-- end -->$)", re.MULTILINE)
    text = page.read_text()
    names = [found[2] for found in place.finditer(text)]
    if sorted(names) != sorted(blocks):
        raise LabError(f"{command} writes {list(blocks)}, but {page} has places for {names}")
    # Without the blank line, Markdown would take the closing mark for a row of a table.
    return place.sub(lambda found: f"{found[1]}{blocks[found[2]]}\n\n", text)


def write(page: Path, text: str) -> None:
    page.write_text(text)
    say(f"wrote {page}")


def processor() -> str:
    """This machine's, for figures that are times."""
    found = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return found[1] if found else "an unnamed processor"
