# SPDX-License-Identifier: MIT
"""Xen's handler of a vCPU's timer is overtaken by that vCPU on another CPU (docs/soak.md).

No domain here has a PMU.
"""

from conformance import SHORT_TIME_SLICES
from vpmulab.arm.machine import Machine, Xen
from vpmulab.builds import xen
from vpmulab.endurance import debugger, soak
from vpmulab.guests import baremetal

DOMIDS = [1, 2, 3]


def lost_timers(variant):
    build = xen.build(variant)
    guests = [baremetal.guest(f"seed={domid} naps=1000 timer") for domid in DOMIDS]
    with debugger.attach(build.symbols, soak.FILES / "delay-timer.gdb") as (arguments, log):
        reports = baremetal.reports(Xen(build.image, domus=guests, cmdline=SHORT_TIME_SLICES),
                                    Machine(cpus=2, qemu_arguments=arguments))
        overtaken = log.read_text().count("overtaken 1")
        assert overtaken, log.read_text()
    lost = [report.failed for report in reports if report.passed != {"timer.keeps_waking"}]
    print(f"overtaken {overtaken} times; lost: {lost}")
    return lost


def test_stock_xen_masks_a_timer_that_is_not_due():
    """When this fails, Xen may have been mended, and patch 9 can go."""
    assert lost_timers(xen.Variant.STOCK)


def test_no_timer_is_lost():
    assert lost_timers(xen.Variant.VPMU) == []
