/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the translators call. Each emits code only if the PMU needs it. */
#ifndef STRICT_TRANSLATE_H
#define STRICT_TRANSLATE_H

#include "exec/vaddr.h"
#include "tcg/tcg.h"

void strict_gen_isb(int el);

/* After a load or a store, so that one that faults is not counted. */
void strict_gen_access(TCGTemp *address, bool is_store);
void strict_gen_may_trap(void);
/* Whether the instruction just translated must be the last of its block. */
bool strict_gen_ends_block(void);

/* On each way out of the branch at @pc. Equal outcomes are equal ways. */
void strict_gen_branch(vaddr pc, TCGv_i32 outcome);
void strict_gen_indirect_a64(vaddr pc, TCGv_i64 target);
/* On each of a block's direct ways out, which need not be a branch's. */
void strict_gen_exit_a64(vaddr pc, uint32_t instruction, int way);

/* Whether an AArch32 instruction may trap even if its condition fails. */
bool strict_traps_before_condition(uint32_t insn, bool is_thumb);
void strict_gen_trap_before_condition(uint32_t insn);

#endif
