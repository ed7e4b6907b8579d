# SPDX-License-Identifier: MIT
# A project of its own, since it is always cross-compiled:
#   meson setup --cross-file guest/baremetal/arm64/cross.ini BUILD guest/baremetal
project('vpmu-baremetal', 'cpp',
  license: 'MIT',
  meson_version: '>=1.0',
  default_options: ['cpp_std=c++20', 'cpp_eh=none', 'cpp_rtti=false', 'warning_level=2',
                    'werror=true', 'buildtype=debugoptimized'])

add_project_arguments('-ffreestanding', '-fno-stack-protector', '-fno-threadsafe-statics',
                      '-fno-asynchronous-unwind-tables', '-fno-unwind-tables',
                      '-fvisibility=hidden', language: 'cpp')

arch = meson.get_external_property('arch')
subdir(arch)

sources = files(
  'checks/access.cpp', 'checks/chain.cpp', 'checks/counting.cpp', 'checks/cpus.cpp',
  'checks/dump.cpp', 'checks/interrupt.cpp', 'checks/registers.cpp', 'checks/state.cpp',
  'checks/disorder.cpp', 'checks/hostile.cpp', 'checks/storm.cpp', 'checks/switching.cpp',
  'checks/grace.cpp', 'checks/steady.cpp', 'checks/witness.cpp', 'checks/xen.cpp',
  'platform/console.cpp', 'platform/device_tree.cpp', 'platform/gic.cpp', 'platform/libc.cpp',
  'platform/psci.cpp',
  'check.cpp', 'cost.cpp', 'hold.cpp', 'listener.cpp', 'main.cpp', 'pmu.cpp', 'sampler_cost.cpp',
  'xen_cost.cpp')

elf = executable('guest.elf', sources, arch_sources,
  include_directories: include_directories(arch, '../../hv/xen/abi', '../../vpmu/include'),
  cpp_args: arch_args,
  pie: true,
  link_args: ['-nostdlib', '-static-pie', '-Wl,--build-id=none,--no-warn-rwx-segments',
              '-T', meson.current_source_dir() / 'image.ld', '-lgcc'],
  link_depends: 'image.ld')

custom_target('Image', input: elf, output: 'Image', build_by_default: true,
  command: [find_program('objcopy'), '-O', 'binary', '@INPUT@', '@OUTPUT@'])
