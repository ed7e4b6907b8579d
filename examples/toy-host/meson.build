# SPDX-License-Identifier: MIT
project('toy-host', 'c', default_options: ['c_std=c11', 'warning_level=2'])

# From pkg-config, or else from subprojects/vpmu.wrap.
vpmu = dependency('vpmu-ppc')

executable('toy-host', 'guests.c', 'host.c', 'machine.c', dependencies: vpmu)
