# SPDX-License-Identifier: MIT

ppc_library = static_library('vpmu-ppc', vpmu_ppc_sources, include_directories: fake_bank_includes)

test('PowerPC', executable('vpmu-ppc-test',
  fake_bank,
  'context_test.cpp',
  'measure_test.cpp',
  'model_test.cpp',
  'soft_bank_test.cpp',
  'stack_test.cpp',
  'sweep_test.cpp',
  'world_switch_test.cpp',
  include_directories: fake_bank_includes,
  link_with: ppc_library,
  override_options: unit_test_options,
  dependencies: gtest))
