# SPDX-License-Identifier: MIT
"""The glue's calls of XSM, against a stand-in for each form that the hooks have had in Xen 4.17.

The lab's Xen has only one of them.
"""

import pytest

from vpmulab.base.host import LabError, run
from vpmulab.builds import xen

# Each hook's parameters after the common ones, and where it finds the command.
NUMBER = ("int cmd", "cmd")
LABEL = ("unsigned int cmd, uint32_t ssidref", "cmd")
DOMCTL = ("struct xen_domctl *op", "op->cmd")
SYSCTL = ("const struct xen_sysctl *op", "op->cmd")

# They allow one command each. As in Xen without XSM, another action than the default does not link.
HEADER = """
#include <stdbool.h>
#include <stdint.h>
#define IS_ENABLED(option) {xsm}
#define __maybe_unused __attribute__((unused))
#define HOOK static inline __attribute__((always_inline)) int
typedef enum {{ XSM_HOOK, XSM_PRIV, XSM_XS_PRIV, XSM_OTHER }} xsm_default_t;
struct domain {{ uint16_t domain_id; }};
struct xen_domctl {{ uint32_t cmd; uint16_t domain; }};
struct xen_sysctl {{ uint32_t cmd; }};
int mismatch(void);
#define ANSWER(wanted, allowed) return !{xsm} && action != wanted ? mismatch() : -!(allowed)
HOOK xsm_domctl(xsm_default_t action, struct domain *d, {domctl[0]})
{{ ANSWER(XSM_OTHER, d->domain_id == 1 && {domctl[1]} == 3); }}
HOOK xsm_sysctl(xsm_default_t action, {sysctl[0]}) {{ ANSWER(XSM_PRIV, {sysctl[1]} == 6); }}
HOOK xsm_getdomaininfo(xsm_default_t action, struct domain *d)
{{ ANSWER({seeing}, d->domain_id == 1); }}
"""
PROGRAM = """
#include <stdio.h>
#include "xsm.h"
int main(void)
{
    struct domain one = {1}, two = {2};
    printf("%d%d%d %d%d %d%d", may_domctl(&one, 3), may_domctl(&one, 4), may_domctl(&two, 3),
           may_sysctl(6), may_sysctl(7), may_see(&one), may_see(&two));
}
"""


def answers(folder, **form):
    (folder / "xsm").mkdir()
    (folder / "xsm/xsm.h").write_text(HEADER.format(**form))
    run("gcc", "-std=gnu99", "-O1", "-Wall", "-Werror", f"-I{folder}", f"-I{xen.PORT}/glue",
        "-o", folder / "program", "-xc", "-", stdin=PROGRAM)
    return run(folder / "program")


@pytest.mark.parametrize("xsm", [1, 0], ids=["xsm", "no-xsm"])
@pytest.mark.parametrize("domctl, sysctl, seeing", [
    (NUMBER, NUMBER, "XSM_HOOK"), (LABEL, NUMBER, "XSM_HOOK"), (DOMCTL, NUMBER, "XSM_XS_PRIV"),
    (LABEL, SYSCTL, "XSM_HOOK"), (DOMCTL, SYSCTL, "XSM_XS_PRIV"),
], ids=["4.17.0", "4.17.5", "XSA-492", "XSA-499", "4.17.7"])
def test_each_hook_gets_its_command_and_decides(tmp_path, domctl, sysctl, seeing, xsm):
    assert answers(tmp_path, domctl=domctl, sysctl=sysctl, seeing=seeing, xsm=xsm) == \
        ("100 10 10" if xsm else "100 10 11")


def test_an_unknown_form_does_not_compile(tmp_path):
    with pytest.raises(LabError, match="not compatible with any association"):
        answers(tmp_path, domctl=("long cmd", "cmd"), sysctl=NUMBER, seeing="XSM_HOOK", xsm=1)
