# SPDX-License-Identifier: MIT
args = ['-mcpu=niagara', '-mcmodel=medlow', '-mflat', '-mno-fpu', '-fno-pie', '-Wno-volatile']
link_args = ['-static', '-no-pie']

# Under the names of the machine's firmware.
images = {
  'reset.bin': executable('monitor.elf', 'monitor.S',
    cpp_args: args, link_args: [link_args, '-Wl,-e,0'], install: true),
  'openboot.bin': executable('guest.elf', harness,
    'checks/access.cpp', 'checks/counting.cpp', 'checks/hostile.cpp', 'checks/oprofile.cpp',
    'checks/overflow.cpp', 'checks/services.cpp', 'cpu.cpp', 'entry.S', 'main.cpp',
    cpp_args: args, link_args: [link_args, '-T', meson.current_source_dir() / 'image.ld', '-lgcc'],
    link_depends: 'image.ld', install: true)}
