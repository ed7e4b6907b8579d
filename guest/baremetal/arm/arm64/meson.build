# SPDX-License-Identifier: MIT
arch_sources = files('entry.S', 'exceptions.S', 'spin.S', 'arch.cpp', 'handler.cpp',
                     'operands.cpp', 'probe.cpp')

# The MMU stays off, so all memory is Device memory and must be accessed aligned.
arch_args = ['-mgeneral-regs-only', '-mstrict-align']
