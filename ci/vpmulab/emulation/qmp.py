# SPDX-License-Identifier: MIT
"""A client for QEMU's monitor protocol. Debian 12 packages none."""

import json
import socket
from typing import Any

from ..base.host import LabError

TIMEOUT = 120


class QmpError(LabError):
    """QEMU refused a command. The message is QEMU's own."""


class Client:
    def __init__(self, connection: socket.socket) -> None:
        connection.settimeout(TIMEOUT)
        self._connection = connection
        self._replies = connection.makefile("r", encoding="utf-8")
        self._negotiated = False

    def __call__(self, command: str, /, **arguments: Any) -> Any:
        """Run a command and return its result. An underscore in a keyword stands for a hyphen."""
        if not self._negotiated:
            self._execute("qmp_capabilities", {})
            self._negotiated = True
        return self._execute(command, {name.replace("_", "-"): value
                                       for name, value in arguments.items()})

    def _execute(self, command: str, arguments: dict[str, Any]) -> Any:
        self._connection.sendall(json.dumps({"execute": command, "arguments": arguments}).encode())
        for reply in map(json.loads, self._replies):  # The greeting and events are passed over.
            if "error" in reply:
                raise QmpError(reply["error"]["desc"])
            if "return" in reply:
                return reply["return"]
        raise ConnectionError(f"QEMU ended without answering {command}")
