# SPDX-License-Identifier: MIT
subdir(target)

sources = files(
  'checks/access.cpp',
  'checks/assignable.cpp',
  'checks/chain.cpp',
  'checks/counting.cpp',
  'checks/cpus.cpp',
  'checks/disorder.cpp',
  'checks/dump.cpp',
  'checks/grace.cpp',
  'checks/hostile.cpp',
  'checks/interrupt.cpp',
  'checks/registers.cpp',
  'checks/state.cpp',
  'checks/steady.cpp',
  'checks/storm.cpp',
  'checks/switching.cpp',
  'checks/witness.cpp',
  'checks/xen.cpp',
  'platform/console.cpp', 'platform/device_tree.cpp', 'platform/gic.cpp', 'platform/psci.cpp',
  'cost.cpp', 'hold.cpp', 'listener.cpp', 'main.cpp', 'pmu.cpp', 'sampler_cost.cpp', 'xen_cost.cpp')

images = {'Image': executable('guest.elf', harness, sources, arch_sources,
  include_directories: include_directories(target, '../../../hv/xen/abi', '../../../vpmu/include'),
  cpp_args: arch_args,
  pie: true,
  link_args: ['-static-pie', '-T', meson.current_source_dir() / 'image.ld', '-lgcc'],
  link_depends: 'image.ld',
  install: true)}
