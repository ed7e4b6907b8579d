/* SPDX-License-Identifier: GPL-2.0-only */
/* A guest's trapped accesses, on Xen's full path. */
#ifndef __ARM_VPMU_TRAP_H__
#define __ARM_VPMU_TRAP_H__

#include "vcpu.h"

#include <asm/regs.h>
#include <asm/traps.h>

/* Returns the library's answer to an MRS or MSR, and raises no exception. */
unsigned int vpmu_attempt_sysreg(struct cpu_user_regs *regs, union hsr hsr);

#ifdef CONFIG_ARM_64
/* Gives the guest's kernel the exception @hsr; in AArch32, an undefined one. */
void vpmu_forward_exception(struct cpu_user_regs *regs, union hsr hsr);
#else
#define vpmu_forward_exception inject_undef_exception
#endif

#endif /* __ARM_VPMU_TRAP_H__ */
