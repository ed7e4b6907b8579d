# SPDX-License-Identifier: MIT
"""What every board's demo says."""

from collections.abc import Mapping

CAVEAT = ("The counters are the emulator's: vpmu feeds them from QEMU's instruction count and"
          " clock,\nso a cycle is an instruction. None of this ran on hardware.")


def judge(claims: Mapping[str, bool]) -> list[str]:
    """Print whether each claim holds, and return a problem for each that does not."""
    for claim, holds in claims.items():
        print(f"  {'ok' if holds else 'FAILED':6} {claim}")
    return [f"not so: {claim}" for claim, holds in claims.items() if not holds]
