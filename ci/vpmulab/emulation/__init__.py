# SPDX-License-Identifier: MIT
"""A running QEMU of any kind: its process, console and monitor."""
