/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Traps a CP15 access to EL2 before its condition has been looked at. */
#include "qemu/osdep.h"
#include "core.h"
#include "translate.h"

#define COND_EQ 0x0
#define COND_ALWAYS 0xe

/* MRRC or MCRR. T32 has the encodings that A32 has under COND_ALWAYS. */
static bool is_pair(uint32_t insn)
{
    return (insn & 0x0fe00f00) == 0x0c400f00;
}

bool strict_traps_before_condition(uint32_t insn, bool is_thumb)
{
    uint32_t cond = insn >> 28;

    return strict_options()->traps_failed_conditions &&
           (is_thumb ? cond == COND_ALWAYS : cond <= COND_ALWAYS) &&
           (is_pair(insn) || (insn & 0x0f000f10) == 0x0e000f10);
}

void core_trap_before_condition(CPUARMState *env, uint32_t insn)
{
    bool pair = is_pair(insn);
    bool is_read = extract32(insn, 20, 1);
    int opc1 = (int)(pair ? extract32(insn, 4, 4) : extract32(insn, 21, 3));
    int opc2 = pair ? 0 : (int)extract32(insn, 5, 3);
    int crn_or_rt2 = (int)extract32(insn, 16, 4);
    int rt = (int)extract32(insn, 12, 4);
    int crm = (int)extract32(insn, 0, 4);
    int cond = (int)(insn >> 28);
    const ARMCPRegInfo *ri = get_arm_cp_reginfo(
        env_archcpu(env)->cp_regs,
        ENCODE_CP_REG(15, pair, !access_secure_reg(env), pair ? 0 : crn_or_rt2,
                      crm, opc1, opc2));

    if (!ri || !ri->accessfn ||
        !cp_access_ok(arm_current_el(env), ri, is_read) ||
        ri->accessfn(env, ri, is_read) != CP_ACCESS_TRAP_EL2) {
        return;
    }
    /* T32 reports no condition, and the field then holds a misleading one. */
    if (env->thumb) {
        cond = env->condexec_bits ? COND_ALWAYS : COND_EQ;
    }
    raise_exception(env, EXCP_UDEF,
                    pair
                        ? syn_cp15_rrt_trap(!env->thumb, cond, opc1, crm, rt,
                                            crn_or_rt2, is_read, false)
                        : syn_cp15_rt_trap(!env->thumb, cond, opc1, opc2,
                                           crn_or_rt2, crm, rt, is_read, false),
                    2);
}
