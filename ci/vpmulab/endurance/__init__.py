# SPDX-License-Identifier: MIT
"""Long runs that look for leaks, races and hangs."""
