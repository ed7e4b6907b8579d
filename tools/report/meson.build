# SPDX-License-Identifier: MIT

sources = files('access.cpp', 'demangle.cpp', 'elf_symbols.cpp', 'flame_graph.cpp', 'folded.cpp',
                'http_server.cpp', 'listener.cpp', 'metrics.cpp', 'peer.cpp', 'placement.cpp',
                'pprof.cpp', 'profile.cpp', 'recording_reader.cpp', 'return_sites.cpp',
                'service.cpp', 'stack_counts.cpp', 'suffix.cpp', 'summary.cpp', 'symbol_file.cpp',
                'symbol_map.cpp', 'symbol_text.cpp', 'symbolizer.cpp')
packages += ['gnutls', 'libelf', 'libmicrohttpd', 'prometheus-cpp-core', 'zlib']

# protozero is only headers, and has no pkg-config file.
meson.get_compiler('cpp').has_header('protozero/pbf_builder.hpp', required: true)

configure_file(
  input: 'flame_graph_script.h.in',
  output: 'flame_graph_script.h',
  configuration: {'script': import('fs').read('flame_graph.js')})

configure_file(
  input: 'vpmu-serve.service.in',
  output: 'vpmu-serve.service',
  configuration: {'bindir': get_option('prefix') / get_option('bindir')},
  install_dir: get_option('prefix') / 'lib/systemd/system')
