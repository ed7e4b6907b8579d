# SPDX-License-Identifier: MIT

sources = files('inventory.cpp', 'plan.cpp', 'transaction.cpp')
