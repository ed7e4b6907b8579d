# SPDX-License-Identifier: MIT
"""Separates what Xen and each domain wrote to the one serial port."""

import re
from collections import defaultdict
from collections.abc import Iterator

# Of Xen's own lines, and of those that a domU writes by hypercall, which debug Xen allows.
PREFIX = re.compile(rb"\((?:XEN|d(\d+))\) ")
DOMU_LINE = re.compile(rb"DOM(\d+): (.*)", re.DOTALL)
VPL011_LINE_LIMIT = 126  # Xen breaks a domU's line after this many bytes.


class Console:
    """The text of a boot. Domain 0 is dom0, or the kernel of the bare machine."""

    def __init__(self) -> None:
        self._raw = bytearray()
        self._unread = 0
        self._xen: list[str] = []
        self._lines: defaultdict[int, list[str]] = defaultdict(list)
        self._partial: defaultdict[int, bytes] = defaultdict(bytes)

    @property
    def raw(self) -> str:
        return _text(self._raw)

    @property
    def xen(self) -> str:
        """Xen's own messages, without their prefix."""
        return "".join(f"{line}\n" for line in self._xen)

    def domain(self, domid: int = 0) -> str:
        return "".join(f"{line}\n" for line in self._lines[domid])

    def feed(self, data: bytes) -> Iterator[tuple[int, str]]:
        """Take bytes from the port; yield the domains' lines that they complete."""
        self._raw += data
        while (end := self._raw.find(b"\n", self._unread)) >= 0:
            line = bytes(self._raw[self._unread:end]).removesuffix(b"\r")
            self._unread = end + 1
            if (domid := self._sort(line)) is not None:
                self._lines[domid].append(_text(self._partial.pop(domid)))
                yield domid, self._lines[domid][-1]

    def _sort(self, line: bytes) -> int | None:
        """File a line of the port's, and name the domain whose own line it ends, if any."""
        prefix = PREFIX.search(line)  # Xen may interrupt dom0's line.
        self._partial[0] += line[:prefix.start()] if prefix else line
        if not prefix:
            return 0
        from_xen = line[prefix.end():]
        if prefix[1]:
            self._partial[int(prefix[1])] += from_xen
            return int(prefix[1])
        if match := DOMU_LINE.match(from_xen):
            domid = int(match[1])
            self._partial[domid] += match[2]
            return None if len(match[2]) == VPL011_LINE_LIMIT else domid
        self._xen.append(_text(from_xen))
        return None


def _text(data: bytes | bytearray) -> str:
    return data.decode(errors="replace").replace("\r", "")
