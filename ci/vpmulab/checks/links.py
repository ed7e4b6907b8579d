# SPDX-License-Identifier: MIT
"""Checks that the links of the Markdown pages, and the paths that they name, lead somewhere."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..base.host import LabError

CODE_BLOCK = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)")
# A word in capitals, as in `tools/commands/NAME.cpp`, stands for a file that the reader makes.
PATH = re.compile(r"`((?:ci|docs|examples|guest|hv|packaging|tests|tools|vpmu)/[a-z0-9_./*-]*)`")
HISTORY = "CHANGELOG.md"  # It may name files that have gone.


def check(root: Path, pages: Sequence[Path]) -> None:
    broken = [f"{page.relative_to(root)}: {problem}"
              for page in pages for problem in _problems(root, page)]
    if broken:
        raise LabError("\n".join(broken))


def _problems(root: Path, page: Path) -> Iterator[str]:
    text = _prose(page)
    for name, anchor in LINK.findall(text):
        target = page.parent / name if name else page
        if not target.exists():
            yield f"there is no {name}"
        elif anchor and anchor not in _anchors(target):
            yield f"{name or page.name} has no heading #{anchor}"
    for name in PATH.findall(text) if page.name != HISTORY else []:
        # `vpmu/vpmu.h` is how a program includes a header.
        if not any(any(folder.glob(name)) for folder in (root, root / "vpmu/include")):
            yield f"there is no {name}"


def _prose(page: Path) -> str:
    return CODE_BLOCK.sub("", page.read_text())


def _anchors(page: Path) -> set[str]:
    """As GitHub makes them."""
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", _prose(page), re.MULTILINE)}
