# SPDX-License-Identifier: MIT
import pytest

from vpmulab.emulation.console import Console


@pytest.mark.parametrize("chunk", [1, 7, 1000])
def test_each_writer_gets_its_own_lines_back(chunk):
    port = (b"(XEN) booting\r\n"
            b"dom0 is inter(XEN) DOM2: two\r\r\nrupted\r\n"
            b"(XEN) DOM1: " + b"x" * 126 + b"\r\n"
            b"(d2) by hypercall\r\n"
            b"(XEN) DOM12: twelve\r\n"
            b"(XEN) DOM1: y\r\n")
    console = Console()
    for start in range(0, len(port), chunk):
        list(console.feed(port[start:start + chunk]))
    assert console.xen == "booting\n"
    assert [console.domain(domid) for domid in (0, 1, 2, 12)] == [
        "dom0 is interrupted\n", "x" * 126 + "y\n", "two\nby hypercall\n", "twelve\n"]
