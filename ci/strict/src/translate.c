/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Calls from translated code into the PMU. */
#include "qemu/osdep.h"
#include "qemu/main-loop.h"
#include "core.h"
#include "pmu.h"
#include "exec/translation-block.h"
#include "tcg/tcg-op.h"
#include "translate.h"

#define HELPER_H "target/arm/strict/helpers.h.inc"
#include "exec/helper-proto.h.inc"
#include "exec/helper-gen.h.inc"
#include "exec/helper-info.c.inc"

/* Only under icount, where one thread translates. */
static bool ends_block;

void HELPER(strict_isb)(CPUARMState *env)
{
    StrictPMU *pmu = cpu_pmu(env_cpu(env));

    if (pmu) {
        BQL_LOCK_GUARD();
        pmu_catch_up(pmu);
        pmu_late_synchronize(pmu);
        pmu_plan(pmu);
    }
}

void HELPER(strict_access)(CPUARMState *env, uint64_t address,
                           uint32_t is_store)
{
    pmu_model_access(cpu_pmu(env_cpu(env)), address, is_store);
}

void HELPER(strict_branch)(CPUARMState *env, uint32_t site, uint32_t outcome)
{
    pmu_model_branch(cpu_pmu(env_cpu(env)), site, outcome);
}

void HELPER(strict_trap_before_condition)(CPUARMState *env, uint32_t insn)
{
    core_trap_before_condition(env, insn);
}

void strict_gen_isb(int el)
{
    if (el == 2 && strict_options()->late_events) {
        gen_helper_strict_isb(tcg_env);
    }
}

void strict_gen_access(TCGTemp *address, bool is_store)
{
    TCGv_i64 wide;

    if (!(tb_cflags(tcg_ctx->gen_tb) & CF_PMU_ACCESSES)) {
        return;
    }
    /* This target's addresses have 64 bits in AArch32 too. */
    wide = temp_tcgv_i64(address);
    gen_helper_strict_access(tcg_env, wide, tcg_constant_i32(is_store));
    ends_block = true;
}

void strict_gen_may_trap(void)
{
    if (tb_cflags(tcg_ctx->gen_tb) & CF_USE_ICOUNT) {
        ends_block = true;
    }
}

bool strict_gen_ends_block(void)
{
    if (!ends_block) {
        return false;
    }
    ends_block = false;
    return true;
}

void strict_gen_branch(vaddr pc, TCGv_i32 outcome)
{
    /* A block may run at several addresses, but at one offset in the page. */
    int site = (int)(pc / 2 % PMU_BRANCH_SITES);

    if (tb_cflags(tcg_ctx->gen_tb) & CF_PMU_BRANCHES) {
        gen_helper_strict_branch(tcg_env, tcg_constant_i32(site), outcome);
    }
}

void strict_gen_indirect_a64(vaddr pc, TCGv_i64 target)
{
    if (tb_cflags(tcg_ctx->gen_tb) & CF_PMU_BRANCHES) {
        TCGv_i32 outcome = tcg_temp_new_i32();

        tcg_gen_extrl_i64_i32(outcome, target);
        strict_gen_branch(pc, outcome);
    }
}

void strict_gen_exit_a64(vaddr pc, uint32_t instruction, int way)
{
    if ((instruction & 0x7c000000) == 0x14000000 || /* B, BL */
        (instruction & 0x7c000000) == 0x34000000 || /* CBZ, CBNZ, TBZ, TBNZ */
        (instruction & 0xff000000) == 0x54000000) { /* B.cond */
        strict_gen_branch(pc, tcg_constant_i32(way));
    }
}

void strict_gen_trap_before_condition(uint32_t insn)
{
    gen_helper_strict_trap_before_condition(tcg_env,
                                            tcg_constant_i32((int32_t)insn));
}
