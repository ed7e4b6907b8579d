# SPDX-License-Identifier: MIT
"""The machine that guest/linux/bench/kvm_launch.c gives its guest, and its device tree."""

import struct

import libfdt

from .devicetree import PMU_PPI
from .machine import Domain

DISTRIBUTOR = 0x0800_0000
REDISTRIBUTOR = 0x0801_0000
UART = 0x0900_0000
RAM = KERNEL = 0x4000_0000
TREE = RAM + (62 << 20)  # Above the largest kernel, and within the smallest guest.
INITRD = RAM + (64 << 20)
PMU_INTERRUPT = 16 + PMU_PPI

SPI, PPI, LEVEL_HIGH = 0, 1, 4
TIMER_PPIS = (13, 14, 11, 10)  # Secure, physical, virtual and hypervisor, where KVM has them.
GIC_HANDLE = 1

Properties = dict[str, str | bytes]


def _cells(*values: int) -> bytes:
    return struct.pack(f">{len(values)}I", *values)


def _wide(*values: int) -> bytes:
    return struct.pack(f">{len(values)}Q", *values)


def _nodes(guest: Domain, initrd_size: int) -> dict[str, Properties]:
    initrd = {"linux,initrd-start": _wide(INITRD), "linux,initrd-end": _wide(INITRD + initrd_size)}
    return {
        "/": {"compatible": "linux,dummy-virt", "#address-cells": _cells(2),
              "#size-cells": _cells(2), "interrupt-parent": _cells(GIC_HANDLE)},
        "/chosen": {"bootargs": guest.cmdline, **(initrd if initrd_size else {})},
        f"/memory@{RAM:x}": {"device_type": "memory", "reg": _wide(RAM, guest.memory_mib << 20)},
        "/cpus": {"#address-cells": _cells(1), "#size-cells": _cells(0)},
        "/cpus/cpu@0": {"device_type": "cpu", "compatible": "arm,armv8", "reg": _cells(0),
                        "enable-method": "psci"},
        "/psci": {"compatible": "arm,psci-0.2", "method": "hvc"},
        f"/interrupt-controller@{DISTRIBUTOR:x}": {
            "compatible": "arm,gic-v3", "interrupt-controller": b"", "#interrupt-cells": _cells(3),
            "reg": _wide(DISTRIBUTOR, 0x10000, REDISTRIBUTOR, 0x20000),
            "phandle": _cells(GIC_HANDLE)},
        "/timer": {"compatible": "arm,armv8-timer", "always-on": b"",
                   "interrupts": b"".join(_cells(PPI, ppi, LEVEL_HIGH) for ppi in TIMER_PPIS)},
        "/pmu": {"compatible": "arm,armv8-pmuv3", "interrupts": _cells(PPI, PMU_PPI, LEVEL_HIGH)},
        # The subset of a PL011 that needs no clock. Linux wants an interrupt, which never comes.
        f"/serial@{UART:x}": {"compatible": "arm,sbsa-uart", "reg": _wide(UART, 0x1000),
                              "interrupts": _cells(SPI, 1, LEVEL_HIGH),
                              "current-speed": _cells(115200)},
    }


def blob(guest: Domain, initrd_size: int) -> bytes:
    fdt = libfdt.Fdt.create_empty_tree(1 << 16)
    for path, properties in _nodes(guest, initrd_size).items():
        parent, _, name = path.rpartition("/")
        node = fdt.add_subnode(fdt.path_offset(parent or "/"), name) if name else 0
        for key, value in properties.items():
            fdt.setprop(node, key, f"{value}\0".encode() if isinstance(value, str) else value)
    fdt.pack()
    return bytes(fdt.as_bytearray())
