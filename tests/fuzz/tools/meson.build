# SPDX-License-Identifier: MIT

includes = include_directories('../../../tools')
libraries = []
foreach name : ['fmt', 'glib-2.0', 'libelf', 'nlohmann_json', 'pugixml', 'uuid', 'zlib']
  libraries += dependency(name, include_type: 'system')
endforeach

sources = []
foreach name : ['base/file', 'base/table', 'base/text', 'report/demangle', 'report/elf_symbols',
                'report/flame_graph', 'report/folded', 'report/placement', 'report/pprof',
                'report/profile', 'report/recording_reader', 'report/return_sites',
                'report/stack_counts', 'report/summary', 'report/symbol_file',
                'report/symbol_map', 'report/symbol_text', 'report/symbolizer']
  sources += files('../../../tools' / name + '.cpp')
endforeach

report = [
  static_library('outputs', 'outputs.cpp',
    include_directories: includes,
    dependencies: [fuzzer, libraries]),
  # Nearly all of this one is its library's, which is not ours to fuzz and is slow to instrument.
  static_library('json', '../../../tools/base/json.cpp',
    include_directories: includes,
    dependencies: libraries),
]
foreach group : run_command(group_sources, sources, check: true).stdout().strip().split('\n')
  report += static_library('report-@0@'.format(report.length()), group.split('\t'),
    cpp_args: product_args,
    include_directories: includes,
    override_options: together,
    dependencies: libraries)
endforeach
foreach name : ['recording', 'symbols']
  executable('fuzz-' + name, name + '.cpp',
    include_directories: includes,
    link_with: report,
    dependencies: [fuzzer, libraries])
endforeach
