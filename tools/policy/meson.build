# SPDX-License-Identifier: MIT

sources = files('arm_events.cpp', 'edit.cpp', 'events.cpp', 'metadata.cpp', 'policy.cpp')
packages += ['pugixml']
