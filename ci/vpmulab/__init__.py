# SPDX-License-Identifier: MIT
"""The lab: builds Xen and its guests from Debian's packages, and boots them under QEMU."""
