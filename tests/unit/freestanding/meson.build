# SPDX-License-Identifier: MIT

freestanding = {
  'cpp_args': vpmu_freestanding_args + ['-fno-pic', '-fno-pie', '-fno-sanitize=all'],
  'include_directories': [vpmu_includes, include_directories('.')],
  'override_options': ['optimization=2'],
  'pic': false,
}

# Part of every build, so that a hypervisor's own build is not the first to object.
foreach name, sources : vpmu_sources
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

# Not Arm's accessors, which need an Arm compiler.  Xen and examples/el2-host include them alone.
each_header = 'find "$0" -name "*.h" ! -name arm-accessors.h -exec "$@" {} +'
foreach language, standard : {'c': 'c99', 'cpp': 'c++20'}
  test('each public header stands alone in ' + standard, find_program('sh'),
    args: ['-c', each_header, meson.project_source_root() / 'vpmu/include/vpmu',
           meson.get_compiler(language).cmd_array(), '-x', language == 'c' ? 'c' : 'c++',
           '-std=' + standard, '-pedantic', '-Werror', '-fsyntax-only'])
endforeach

# The example has a project of its own.  Here it runs under the sanitizers.
if get_option('library')
  toy_host = meson.project_source_root() / 'examples/toy-host'
  test('the toy host', executable('toy-host',
    toy_host / 'guests.c', toy_host / 'host.c', toy_host / 'machine.c',
    dependencies: vpmu_linked['ppc']))
endif
