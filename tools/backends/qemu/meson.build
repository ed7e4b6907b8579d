# SPDX-License-Identifier: MIT

sources = files('backend.cpp', 'config.cpp', 'definition.cpp', 'device.cpp', 'hypervisor.cpp',
                'monitor.cpp', 'policy.cpp', 'profiler.cpp', 'sampler.cpp')
packages += ['libvirt-qemu']
