# SPDX-License-Identifier: MIT

freestanding = {
  'cpp_args': vpmu_freestanding_args + ['-fno-sanitize=all'],
  'include_directories': [vpmu_includes, include_directories('.')],
  'override_options': ['optimization=2'],
  'pic': false,
}

# Part of every build, so that a hypervisor's own build is not the first to object.
foreach name, sources : {'arm': vpmu_arm_sources, 'ppc': vpmu_ppc_sources, 'sparc': vpmu_sparc_sources}
  custom_target('freestanding-check-' + name,
    input: static_library('vpmu-freestanding-' + name, sources, kwargs: freestanding),
    output: name + '-checked',
    command: [check_freestanding, '@INPUT@'],
    capture: true,
    build_by_default: true)
endforeach

foreach name, complaint : {'needs_symbol': 'the symbol strlen', 'has_constructor': 'a static constructor'}
  test('the freestanding check refuses ' + complaint, find_program('expect-refusal'),
    args: [complaint, check_freestanding[0].full_path(), 'nm', 'objdump',
           static_library(name, name + '.cpp', kwargs: freestanding)])
endforeach

static_library('c-headers', 'headers.c',
  c_args: ['-std=c99', '-pedantic', '-ffreestanding'],
  dependencies: xen_abi_dep)
