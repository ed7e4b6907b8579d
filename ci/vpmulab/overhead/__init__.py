# SPDX-License-Identifier: MIT
"""What vpmu on Xen costs, beside the bare machine, stock Xen and KVM (docs/using/performance.md)."""
