# SPDX-License-Identifier: MIT

# The table of commands, in the order of --help.  commands/NAME.cpp defines NAME_command().
vpmuctl_commands = [
  'assign',
  'release',
  'info',
  'list',
  'show',
  'events',
  'counters',
]

vpmuctl_sources = files(
  'base/json_field.cpp',
  'base/table.cpp',
  'base/text.cpp',
  'cli/change_command.cpp',
  'cli/command.cpp',
  'cli/presenter.cpp',
  'cli/program.cpp',
  'domain/change.cpp',
  'domain/domain.cpp',
  'domain/qemu_check.cpp',
  'domain/store.cpp',
  'domain/transaction.cpp',
  'host/libvirt.cpp',
  'host/qemu.cpp',
  'host/qemu_device.cpp',
  'host/qemu_monitor.cpp',
  'host/xen.cpp',
  'host/xen_op.cpp',
  'policy/arm_events.cpp',
  'policy/edit.cpp',
  'policy/events.cpp',
  'policy/metadata.cpp',
  'policy/policy.cpp',
  'policy/qemu_definition.cpp',
  'policy/qemu_events.cpp',
  'policy/qemu_policy.cpp',
)

# Each of these keeps a large header, or one full of macros, from the rest.
vpmuctl_lone_sources = files('base/json.cpp', 'base/log.cpp', 'cli/parser.cpp', 'host/xen_privcmd.cpp')

vpmuctl_packages = ['CLI11', 'fmt', 'libvirt', 'libvirt-qemu', 'nlohmann_json', 'pugixml', 'spdlog',
                    'uuid', 'xencall']
vpmuctl_libraries = [xen_abi_dep]

# Each of these adds to the lists above.
subdir('profile')
subdir('report')
vpmuctl_commands += ['hook', 'complete']

command_declarations = []
command_entries = []
foreach name : vpmuctl_commands
  vpmuctl_sources += files('commands' / name + '.cpp')
  command_declarations += f'Command @name@_command();'
  command_entries += f'@name@_command()'
endforeach
vpmuctl_sources += configure_file(
  input: 'cli/commands.cpp.in',
  output: 'commands.cpp',
  configuration: {
    'declarations': '\n'.join(command_declarations),
    'entries': ', '.join(command_entries),
  })

foreach name : vpmuctl_packages
  vpmuctl_libraries += dependency(name, method: 'pkg-config')
endforeach

vpmuctl_lone = static_library('vpmuctl-lone', vpmuctl_lone_sources,
  cpp_args: '-DVPMUCTL_VERSION="@0@"'.format(meson.project_version()),
  dependencies: vpmuctl_libraries)

# Most of a small file's time goes on the standard library's headers and templates, so the rest are
# compiled many at once.  No two of them may use one name for different things.
vpmuctl_unity = ['unity=on', 'unity_size=20']

vpmuctl_dep = declare_dependency(
  link_with: static_library('vpmuctl-core', vpmuctl_sources,
    objects: vpmuctl_lone.extract_all_objects(recursive: false),
    override_options: vpmuctl_unity,
    dependencies: vpmuctl_libraries),
  include_directories: include_directories('.'),
  dependencies: vpmuctl_libraries)

vpmuctl = executable('vpmuctl', 'main.cpp', dependencies: vpmuctl_dep, install: true)

# libvirtd looks in /etc whatever our prefix is.  In libxl.d, an operator's own hook is untouched.
vpmuctl_hook = configure_file(
  input: 'libvirt-hook.sh.in',
  output: 'vpmu',
  configuration: {'bindir': get_option('prefix') / get_option('bindir')},
  install_dir: '/etc/libvirt/hooks/libxl.d',
  install_mode: 'rwxr-xr-x')

install_data('completion.bash',
  rename: 'vpmuctl',
  install_dir: get_option('datadir') / 'bash-completion/completions')

install_man('vpmuctl.8')
