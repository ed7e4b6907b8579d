# SPDX-License-Identifier: GPL-2.0-or-later
arm_system_ss.add(files(
  'clock.c',
  'counters.c',
  'events.c',
  'late.c',
  'options.c',
  'registers.c',
  'translate.c',
))
