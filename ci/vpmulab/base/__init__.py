# SPDX-License-Identifier: MIT
"""The machine that the lab runs on: its packages, its programs and the cache."""
