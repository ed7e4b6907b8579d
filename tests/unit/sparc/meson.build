# SPDX-License-Identifier: MIT

sparc_library = static_library('vpmu-sparc', vpmu_sparc_sources, include_directories: fake_bank_includes)

test('SPARC', executable('vpmu-sparc-test',
  fake_bank,
  'context_test.cpp',
  'mmu_test.cpp',
  'model_test.cpp',
  'stack_test.cpp',
  'sun4v_test.cpp',
  'sweep_test.cpp',
  'world_switch_test.cpp',
  include_directories: fake_bank_includes,
  link_with: sparc_library,
  override_options: unit_test_options,
  dependencies: gtest))
