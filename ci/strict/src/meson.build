# SPDX-License-Identifier: GPL-2.0-or-later
arm_system_ss.add(files(
  'clock.c',
  'conditions.c',
  'core.c',
  'counters.c',
  'events.c',
  'firmware.c',
  'late.c',
  'options.c',
  'registers.c',
  'serror.c',
  'translate.c',
))
