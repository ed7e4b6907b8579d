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
