/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * SPARC: translates accesses to the PMU.  target/sparc/translate.c includes it.
 */
#include "system/vpmu.h"

#if defined(TARGET_SPARC64) && !defined(CONFIG_USER_ONLY)
#define avail_VPMU(C) vpmu_enabled
#define avail_VPMU_SUN4V(C) (vpmu_enabled && vpmu_sparc_is_sun4v())
#else
#define avail_VPMU(C) false
#define avail_VPMU_SUN4V(C) false
#define gen_helper_vpmu_read(D, E, N) qemu_build_not_reached()
#define gen_helper_vpmu_write(E, N, S) qemu_build_not_reached()
#define gen_helper_vpmu_note_state(E) qemu_build_not_reached()
#endif

/* The helper may take a sample, or raise a trap or the interrupt. */
static void gen_vpmu_prepare(DisasContext *dc)
{
    save_state(dc);
    translator_io_start(&dc->base);
    dc->base.is_jmp = DISAS_EXIT;
}

static void gen_vpmu_note_state(DisasContext *dc)
{
    if (avail_VPMU(dc)) {
        gen_vpmu_prepare(dc);
        gen_helper_vpmu_note_state(tcg_env);
    }
}

static bool trans_RDPMU(DisasContext *dc, arg_RDPMU *a)
{
    TCGv value;

    if (!avail_VPMU(dc)) {
        return false;
    }
    value = tcg_temp_new();
    gen_vpmu_prepare(dc);
    gen_helper_vpmu_read(value, tcg_env, tcg_constant_i32(a->pic));
    gen_store_gpr(dc, a->rd, value);
    return advance_pc(dc);
}

/* As with any WRasr, the value is the exclusive or of the operands. */
static bool trans_WRPMU(DisasContext *dc, arg_WRPMU *a)
{
    TCGv value;

    if (!avail_VPMU(dc) || (!a->imm && (a->rs2_or_imm & ~0x1f))) {
        return false;
    }
    value = tcg_temp_new();
    tcg_gen_xor_tl(value, gen_load_gpr(dc, a->rs1),
                   a->imm ? tcg_constant_tl(a->rs2_or_imm)
                          : gen_load_gpr(dc, a->rs2_or_imm));
    gen_vpmu_prepare(dc);
    gen_helper_vpmu_write(tcg_env, tcg_constant_i32(a->pic), value);
    return advance_pc(dc);
}
