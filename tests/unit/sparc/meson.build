# SPDX-License-Identifier: MIT

test('SPARC', executable('vpmu-sparc-test',
  vpmu_sparc_sources,
  fake_bank,
  'model_test.cpp',
  'stack_test.cpp',
  'sun4v_test.cpp',
  'world_switch_test.cpp',
  include_directories: [vpmu_includes, fake_bank_includes],
  dependencies: dependency('gtest', main: true)))
