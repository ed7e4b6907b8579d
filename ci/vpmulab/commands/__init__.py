# SPDX-License-Identifier: MIT
"""One module for each command in ci/."""
