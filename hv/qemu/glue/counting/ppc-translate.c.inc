/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * PowerPC: translates accesses to the PMU.  target/ppc/translate.c includes it.
 */
#include "system/vpmu.h"

/* Returns false, and generates nothing, if the register is not vpmu's. */
static bool gen_vpmu_access(DisasContext *ctx, bool pmr, bool write)
{
#ifndef CONFIG_USER_ONLY
    unsigned number = SPR(ctx->opcode);

    if (vpmu_enabled && vpmu_ppc_traps(pmr, number)) {
        translator_io_start(&ctx->base);
        gen_update_nip(ctx, ctx->cia);
        if (write) {
            gen_helper_vpmu_write(tcg_env, tcg_constant_i32(number),
                                  cpu_gpr[rS(ctx->opcode)]);
        } else {
            gen_helper_vpmu_read(cpu_gpr[rD(ctx->opcode)], tcg_env,
                                 tcg_constant_i32(number));
        }
        /* Even a read may raise the interrupt. */
        ctx->base.is_jmp = DISAS_EXIT_UPDATE;
        return true;
    }
#endif
    return false;
}

static void gen_mfpmr(DisasContext *ctx)
{
    if (!gen_vpmu_access(ctx, true, false)) {
        gen_inval_exception(ctx, POWERPC_EXCP_INVAL_INVAL);
    }
}

static void gen_mtpmr(DisasContext *ctx)
{
    if (!gen_vpmu_access(ctx, true, true)) {
        gen_inval_exception(ctx, POWERPC_EXCP_INVAL_INVAL);
    }
}
