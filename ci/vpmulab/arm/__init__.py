# SPDX-License-Identifier: MIT
"""Arm machines, on which Xen or KVM runs the guests."""
