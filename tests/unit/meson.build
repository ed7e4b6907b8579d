# SPDX-License-Identifier: MIT

test('library', executable('vpmu-test',
  vpmu_arm_sources,
  'access_test.cpp',
  'control_test.cpp',
  'counting_test.cpp',
  'cp15_test.cpp',
  'fake_host.cpp',
  'fake_pmu.cpp',
  'interrupt_test.cpp',
  'measure_test.cpp',
  'policy_test.cpp',
  'probe_test.cpp',
  'rotation_test.cpp',
  'sampler_test.cpp',
  'snapshot_test.cpp',
  'stack32_test.cpp',
  'stack_test.cpp',
  'world_switch_test.cpp',
  include_directories: [vpmu_includes, include_directories('port')],
  dependencies: [dependency('gtest', main: true), dependency('zlib')]))

fake_bank = files('portable/fake_bank.cpp')
fake_bank_includes = include_directories('portable')
subdir('ppc')
subdir('sparc')
subdir('freestanding')
