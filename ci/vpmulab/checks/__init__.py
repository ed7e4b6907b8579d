# SPDX-License-Identifier: MIT
"""The parts of ci/lint and ci/test."""
