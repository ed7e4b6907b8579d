# SPDX-License-Identifier: MIT
subdir(target)

checks = files(
  'checks/access.cpp',
  'checks/assignable.cpp',
  'checks/chain.cpp',
  'checks/counting.cpp',
  'checks/cpus.cpp',
  'checks/disorder.cpp',
  'checks/dump.cpp',
  'checks/el2.cpp',
  'checks/emulator.cpp',
  'checks/grace.cpp',
  'checks/hostile.cpp',
  'checks/interrupt.cpp',
  'checks/late.cpp',
  'checks/moving.cpp',
  'checks/registers.cpp',
  'checks/restless.cpp',
  'checks/serror.cpp',
  'checks/steady.cpp',
  'checks/store_bypass.cpp',
  'checks/switching.cpp',
  'checks/witness.cpp',
  'checks/xen.cpp',
  'cost.cpp', 'hold.cpp', 'sampler_cost.cpp', 'xen_cost.cpp')

folders = include_directories(target, '../../../hv/xen/abi', '../../../vpmu/include')

# A unit apart, so that the checks call it, and their figures of cost do not hang on inlining.
machine = static_library('machine', harness, arch_machine,
  'checks/state.cpp', 'checks/storm.cpp', 'listener.cpp', 'main.cpp', 'pmu.cpp',
  'platform/console.cpp', 'platform/device_tree.cpp', 'platform/gic.cpp', 'platform/psci.cpp',
  include_directories: folders, cpp_args: [arch_args, '-fPIE'], pic: false)

images = {'Image': executable('guest.elf', checks, arch_checks, arch_assembly,
  link_whole: machine, include_directories: folders, cpp_args: arch_args, pie: true,
  link_args: ['-static-pie', '-T', meson.current_source_dir() / 'image.ld', '-lgcc'],
  link_depends: 'image.ld', install: true)}
