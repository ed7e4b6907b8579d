# SPDX-License-Identifier: MIT
"""What runs in a guest, and how its results are read."""
