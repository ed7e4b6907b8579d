# SPDX-License-Identifier: MIT
"""What vpmu costs, beside the bare machine, stock Xen and KVM (docs/using/performance.md)."""
