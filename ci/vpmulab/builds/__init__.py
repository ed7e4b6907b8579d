# SPDX-License-Identifier: MIT
"""What the lab builds or unpacks from Debian's packages. Nothing here boots."""
