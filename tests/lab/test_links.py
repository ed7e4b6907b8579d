# SPDX-License-Identifier: MIT
"""The lint's check of links and paths in the docs."""

import pytest

from vpmulab.base.host import LabError
from vpmulab.checks import links


def check(root, text):
    (root / "docs").mkdir()
    (root / "docs/other.md").write_text("# Debian's `ci/test`\n\n```\n# Comment\n```\n")
    (root / "page.md").write_text(f"# Top\n\n{text}\n")
    links.check(root, [root / "page.md"])


def test_good_links_and_paths_pass(tmp_path):
    check(tmp_path, "[a](docs/other.md#debians-citest) [b](#top) [c](docs) [d](https://a.invalid) "
                    "`docs/other.md` `docs/*.md` `docs/` `docs/NAME.md`")


@pytest.mark.parametrize("text, problem", [
    ("[a](other.md)", "there is no other.md"),
    ("![a\nb](docs/x.svg)", "there is no docs/x.svg"),
    ("[a](docs/other.md#top)", "docs/other.md has no heading #top"),
    ("[a](docs/other.md#comment)", "docs/other.md has no heading #comment"),
    ("[a](#debians-citest)", "page.md has no heading #debians-citest"),
    ("`docs/gone.md`", "there is no docs/gone.md")])
def test_a_broken_one_is_named(tmp_path, text, problem):
    with pytest.raises(LabError, match=f"^page.md: {problem}$"):
        check(tmp_path, text)
