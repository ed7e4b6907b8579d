# SPDX-License-Identifier: MIT
"""No port's files call each other in a circle, and the check for that can fail."""

import pytest

from vpmulab.base.host import REPO, LabError
from vpmulab.checks import circles

UPPER = """
bool flag;
DEFINE_PER_CPU(int, mine);

static void hidden(void)
{
}

static int
also_hidden(void)
{
}

struct thing *upper(int first,
                    int second)
{
    lower();
}
"""


@pytest.mark.parametrize("port", sorted(REPO.glob("hv/*/glue")), ids=lambda path: path.parent.name)
def test_a_port_has_no_circle(port):
    circles.check(port)


def check_with(folder, statement):
    (folder / "inner").mkdir()
    (folder / "upper.c").write_text(UPPER)
    (folder / "inner/lower.c").write_text(f"\nvoid lower(void)\n{{\n    {statement};\n}}\n")
    circles.check(folder)


@pytest.mark.parametrize("name", ["upper", "flag", "mine"])
def test_a_circle_is_named(tmp_path, name):
    with pytest.raises(LabError, match=f"inner/lower.c uses {name} of upper.c"):
        check_with(tmp_path, f"use({name})")


def test_what_only_looks_like_a_use_is_none(tmp_path):
    check_with(tmp_path, 'hidden(also_hidden(), it->upper(), it.flag, "upper") /* upper() */')
