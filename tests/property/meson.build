# SPDX-License-Identifier: MIT

property_driver = static_library('property-driver',
  'episode.cpp',
  'hypervisor.cpp',
  'journal.cpp',
  'main.cpp',
  'management.cpp',
  'measurements.cpp',
  'rotation.cpp',
  include_directories: vpmu_includes,
  override_options: unit_test_options,
  dependencies: dependency('zlib'))

foreach arch, board : {
  'arm': [arm_library, fake_arm_includes, [fake_pmu, 'arm_skid.cpp', 'reference/arm.cpp']],
  'ppc': [ppc_library, fake_bank_includes, [fake_bank, 'reference/e500.cpp', 'reference/ppc.cpp']],
  'sparc': [sparc_library, fake_bank_includes, [fake_bank, 'reference/sparc.cpp']],
}
  test(arch + ' properties', executable('vpmu-property-' + arch, arch + '_board.cpp', board[2],
      include_directories: board[1],
      link_with: [property_driver, board[0]],
      override_options: unit_test_options),
    args: ['200000', '1'],
    timeout: 300)
endforeach
