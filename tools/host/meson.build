# SPDX-License-Identifier: MIT

sources = files('domain.cpp', 'libvirt.cpp', 'profiler.cpp', 'ring_reader.cpp', 'store.cpp')
packages += ['libvirt']
