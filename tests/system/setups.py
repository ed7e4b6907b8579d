# SPDX-License-Identifier: MIT
"""The 64-bit hosts that Linux's perf is tested on."""

from vpmulab.arm.machine import Machine
from vpmulab.builds.xen import Variant

SETUPS = {
    "cortex-a57": (Machine("cortex-a57"), Variant.VPMU),
    "neoverse-n1-gicv2": (Machine("neoverse-n1", gic=2), Variant.VPMU),
    "max-debug-el3": (Machine("max", el3=True), Variant.DEBUG),
}
