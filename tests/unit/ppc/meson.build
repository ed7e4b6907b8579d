# SPDX-License-Identifier: MIT

test('PowerPC', executable('vpmu-ppc-test',
  vpmu_ppc_sources,
  fake_bank,
  'measure_test.cpp',
  'model_test.cpp',
  'stack_test.cpp',
  'world_switch_test.cpp',
  include_directories: [vpmu_includes, fake_bank_includes],
  dependencies: dependency('gtest', main: true)))
