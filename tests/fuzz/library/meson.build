# SPDX-License-Identifier: MIT

unit_includes = [vpmu_includes, include_directories('../../unit')]
arm_includes = [unit_includes, include_directories('../../unit/port')]
bank_includes = [unit_includes, include_directories('../../unit/portable')]

machine = declare_dependency(
  link_with: static_library('machine', 'guest_memory.cpp', 'machine.cpp',
    include_directories: unit_includes,
    override_options: together,
    dependencies: [fuzzer, dependency('zlib')]),
  dependencies: fuzzer)

arm_library = declare_dependency(
  link_with: [
    static_library('arm', vpmu_arm_sources, include_directories: arm_includes, cpp_args: product_args),
    static_library('fake-pmu', '../../unit/fake_host.cpp', '../../unit/fake_pmu.cpp',
      include_directories: arm_includes,
      override_options: together),
  ],
  include_directories: arm_includes)
executable('fuzz-arm', 'arm.cpp', dependencies: [machine, arm_library])

fake_bank = static_library('fake-bank', '../../unit/portable/fake_bank.cpp',
  include_directories: bank_includes)
foreach name, sources : {'ppc': vpmu_ppc_sources, 'sparc': vpmu_sparc_sources}
  executable('fuzz-' + name, name + '.cpp',
    link_with: [
      static_library(name, sources, include_directories: bank_includes, cpp_args: product_args),
      fake_bank,
    ],
    include_directories: bank_includes,
    dependencies: machine)
endforeach
