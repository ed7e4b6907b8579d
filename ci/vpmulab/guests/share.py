# SPDX-License-Identifier: MIT
"""The folder that the user shares with a guest, which has to hold it in memory."""

import math
import os
from pathlib import Path

from ..base.host import LabError

LIMIT_MIB = 256
PAGE = 4096
# A booting Linux holds its files twice, packed and unpacked, and the root may fill only half of
# the memory that the packed copy leaves. Dom0 packs them once more, for its guests.
MEMORY_FACTOR = 4


def extra_memory_mib(folder: Path | None, limit_mib: int = LIMIT_MIB) -> int:
    """What a machine needs beyond its usual memory. A folder past the limit is refused."""
    size = 0
    for parent, folders, files in os.walk(folder) if folder else ():
        for name in [*folders, *files]:
            size += max(1, math.ceil(Path(parent, name).lstat().st_size / PAGE)) * PAGE
        if size > limit_mib << 20:
            raise LabError(f"{folder} holds more than the {limit_mib} MiB that can be shared here"
                           f" (each file counts in whole pages of {PAGE >> 10} KiB)")
    return MEMORY_FACTOR * math.ceil(size / (1 << 20))
