# SPDX-License-Identifier: MIT
arch_assembly = files('el2.S', 'entry.S', 'exceptions.S', 'spin.S')
arch_machine = files('arch.cpp', 'probe.cpp')
arch_checks = files('encodings.cpp', 'handler.cpp', 'operands.cpp', 'tprof.cpp')

# The MMU stays off, so all memory is Strongly-ordered and must be accessed aligned.
arch_args = ['-marm', '-mcpu=cortex-a15', '-mno-unaligned-access']

# The FPU stays off too. No float is passed, so the hard-float toolchain's headers and libgcc do.
arch_args += ['-mfloat-abi=soft', '-D__ARM_PCS_VFP']
add_project_link_arguments('-Wl,--no-warn-mismatch', language: 'cpp')
