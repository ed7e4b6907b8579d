# SPDX-License-Identifier: MIT

test('vpmuctl', executable('vpmuctl-test',
  'assign_test.cpp',
  'errors_test.cpp',
  'fake_xen.cpp',
  'formats_test.cpp',
  'host_fixture.cpp',
  'output_test.cpp',
  cpp_args: '-DVPMU_SOURCE_ROOT="@0@"'.format(meson.project_source_root()),
  link_args: ['-Wl,--wrap=virDomainSetMetadata', '-Wl,--wrap=virConnectGetType'],
  override_options: ['optimization=0'],  # GoogleTest's macros are slow to optimize.
  dependencies: [vpmuctl_dep, dependency('gmock', main: true)]))

test('vpmuctl completion', find_program('completion_test.bash'),
  args: [files('../../tools/completion.bash'), vpmuctl])

# The system tests build these for arm64.  They are listed here for clang-tidy.
executable('privcmd_probe', 'privcmd_probe.c', dependencies: xen_abi_dep, build_by_default: false)
shared_module('later_abi', 'later_abi.c', dependencies: xen_abi_dep, build_by_default: false)
