# SPDX-License-Identifier: MIT
"""Version 1 of vpmu's sections in QEMU's migration stream, which saved guests hold.

They come from a Niagara-2, which has all three, and go into a fresh stream in place of its own.
"""

import pytest

from vpmulab.emulation import migration, process
from vpmulab.guests.baremetal import sparc

# By name, from the version on.
VERSION_1 = {
    b"vpmu": bytes.fromhex(
        "00000001000000010000003476504d5501003400737061726300030200000000000000000000000000000000"
        "2400f89700000000000000009a390800d6de3f66").ljust(1036, b"\0"),
    b"vpmu-assignment": bytes.fromhex("000000010000000102000001000013880003").ljust(144, b"\0"),
    b"vpmu/sun4v": bytes.fromhex("0000000101"),
}


def span(stream, name):
    """A section has its number, name and instance before it, and its number again after."""
    header = bytes([len(name)]) + name + bytes(4)
    at = stream.index(header)
    return slice(at + len(header), stream.index(b"\x7e" + stream[at - 4:at], at))


@pytest.fixture(scope="module")
def restored(tmp_path_factory):
    file = tmp_path_factory.mktemp("stream") / "stored"
    with sparc.command_line("niagara2", "", "vpmu,counters=1") as words:
        with process.start([*words, "-S"]) as fresh:
            migration.save(fresh, file)
        stream = bytearray(file.read_bytes())
        for name, section in VERSION_1.items():
            assert stream[span(stream, name)] != section
            stream[span(stream, name)] = section
        file.write_bytes(stream)
        with migration.loaded([*words, "-S"], file) as machine:
            yield machine


def test_the_assignment_is_in_force(restored):
    assert restored.qmp("query-vpmu")["policy"] == {"counters": 2, "max-irq-rate": 5000,
                                                    "deny": [3]}


def test_the_counts_are_back(restored):
    counters = restored.qmp("vpmu-control", vcpu=0, read=True)
    assert [counter["value"] for counter in counters] == [0, 539_034]


def test_nothing_is_lost_when_it_is_saved_again(restored, tmp_path):
    migration.save(restored, tmp_path / "again")
    stream = (tmp_path / "again").read_bytes()
    assert {name: stream[span(stream, name)] for name in VERSION_1} == VERSION_1
