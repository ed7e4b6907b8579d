# SPDX-License-Identifier: MIT
"""The machines that several areas test on."""

from vpmulab.arm.machine import Machine, Strict
from vpmulab.builds.xen import Variant

# The strict emulator, with all of hardware's untidiness that leaves a count exact.
UNTIDY = Strict(skid=100, random_reset=True)

# The 64-bit hosts that Linux's perf is tested on.
SETUPS = {
    "cortex-a57": (Machine("cortex-a57"), Variant.VPMU),
    "neoverse-n1-gicv2": (Machine("neoverse-n1", gic=2), Variant.VPMU),
    "max-debug-el3": (Machine("max", el3=True, strict=UNTIDY), Variant.DEBUG),
}
