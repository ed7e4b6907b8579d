# SPDX-License-Identifier: MIT
"""PowerPC and SPARC machines, on which QEMU itself is vpmu's host."""
