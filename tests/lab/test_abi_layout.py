# SPDX-License-Identifier: MIT
"""The control ABI and the ring have one layout, by both cross compilers' debug information."""

import re

from vpmulab.base.arch import ARM32, ARM64
from vpmulab.base.host import REPO, run

HEADERS = '#include "vpmu-control.h"\n#include <vpmu/ring.h>\n'


def layout(arch, source, folder):
    """Each structure's name and size, and each member's name and offset, in order."""
    file = folder / f"{arch.name}.o"
    run(arch.tool("gcc"), "-ffreestanding", "-g", "-fno-eliminate-unused-debug-types", "-c",
        f"-I{REPO}/hv/xen/abi", f"-I{REPO}/vpmu/include", "-o", file, "-xc", "-", stdin=source)
    entries = run("readelf", "--debug-dump=info", file).split("Abbrev Number")
    return [re.findall(r"DW_AT_(?:name|byte_size|data_member_location).* (\w+)$", entry, re.M)
            for entry in entries if re.search("DW_TAG_(structure_type|union_type|member)", entry)]


def test_both_widths_agree(tmp_path):
    wide = layout(ARM64, HEADERS, tmp_path)
    assert ["xen_vpmu_op", "1024"] in wide and ["tail", "128"] in wide
    assert layout(ARM32, HEADERS, tmp_path) == wide


def test_a_long_would_be_noticed(tmp_path):
    source = HEADERS + "struct bad { long value; };"
    assert layout(ARM32, source, tmp_path) != layout(ARM64, source, tmp_path)
