# SPDX-License-Identifier: MIT
# The library as other projects get it: installed, or as a subproject.

vpmu_install = not meson.is_subproject()
vpmu_source_folder = get_option('datadir') / 'vpmu'
vpmu_linked = {}

# Another project's compiler may have warnings that ours lacks.
vpmu_linked_options = ['cpp_std=c++20'] + (meson.is_subproject() ? ['werror=false'] : [])

vpmu_assertions = get_option('assertions').disable_auto_if(get_option('buildtype') != 'debug').allowed()

# The headers alone, and where the sources are.
vpmu_headers = declare_dependency(
  include_directories: '../include',
  variables: {'sourcedir': meson.project_source_root() / 'vpmu'})
meson.override_dependency('vpmu', vpmu_headers)

foreach arch, sources : vpmu_sources
  name = 'vpmu-' + arch
  archive = static_library(name, sources, 'default_hooks.cpp',
    include_directories: [vpmu_includes, '.'],
    cpp_args: [vpmu_freestanding_args, vpmu_assertions ? '-DVPMU_ASSERTIONS' : []],
    override_options: vpmu_linked_options,
    build_by_default: vpmu_install,
    install: vpmu_install)
  vpmu_linked += {arch: declare_dependency(link_with: archive, dependencies: vpmu_headers)}
  meson.override_dependency(name, vpmu_linked[arch])

  # For a port with inline accessors, which compiles these against its own vpmu-port.h.
  meson.override_dependency(name + '-sources', declare_dependency(
    sources: sources,
    include_directories: vpmu_includes))

  if vpmu_install
    import('pkgconfig').generate(archive,
      description: f'Virtual performance counters for a hypervisor\'s @arch@ guests')
  endif
endforeach

if vpmu_install
  import('pkgconfig').generate(
    name: 'vpmu',
    description: 'Virtual performance counters: the headers, and sources to compile with a port',
    variables: {'sourcedir': '${prefix}' / vpmu_source_folder})
  install_subdir('../include/vpmu', install_dir: get_option('includedir'))
  foreach folder : ['arm', 'control', 'core', 'portable', 'ppc', 'sparc']
    install_subdir('..' / folder, install_dir: vpmu_source_folder)
  endforeach
  install_data('../check-freestanding', install_dir: vpmu_source_folder, install_mode: 'rwxr-xr-x')
endif
