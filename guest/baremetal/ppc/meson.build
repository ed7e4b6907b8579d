# SPDX-License-Identifier: MIT
args = ['-msoft-float', '-fno-pie', '-Wno-volatile']
link_args = ['-static', '-no-pie', '-Wl,--nmagic', '-T', meson.current_source_dir() / 'image.ld']
if target == 'ppc32'
  boards = ['mac99', 'ppce500']
  args += '-mcpu=powerpc'
  link_args += '-lgcc'  # For 64-bit division.
else
  boards = ['mac99', 'pseries']
  # The toolchain's headers are for the other ABI, which makes no difference to those used here.
  args += ['-mcpu=970', '-mno-altivec', '-mabi=elfv2', '-U_CALL_ELF']
  link_args += '-mabi=elfv2'
endif

common = static_library('common', harness,
  'checks/access.cpp', 'checks/counting.cpp', 'checks/cpus.cpp', 'checks/host.cpp',
  'checks/hostile.cpp', 'checks/hwpmc.cpp', 'checks/interrupt.cpp', 'checks/perfmon.cpp',
  'checks/registers.cpp', 'checks/time_base.cpp', 'drivers/hwpmc.cpp', 'drivers/perfmon.cpp',
  'cpu.cpp', 'main.cpp', 'model.cpp', 'pmu.cpp', 'second_cpu.cpp', 'witness.cpp',
  cpp_args: args, pic: false, build_by_default: false,
  override_options: ['optimization=1'])

images = {}
foreach board : boards
  elf = executable(board + '.elf', 'boards' / board + '.cpp', 'entry.S', 'routines.S',
    objects: common.extract_all_objects(recursive: false),
    cpp_args: args, link_args: link_args, link_depends: 'image.ld', install: true)
  if board == 'pseries'
    images += {'pseries.bin': elf}
  endif
endforeach
