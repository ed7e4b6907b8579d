/* SPDX-License-Identifier: GPL-2.0-or-later */
/* PowerPC: the CPU's state, its interrupt, and its accesses to the PMU. */
#include "qemu/osdep.h"
#include "cpu.h"
#include "exec/helper-proto.h"
#include "hw/ppc/ppc.h"
#include "counting.h"

static const struct vpmu_ppc_model *model;

static bool in_user_mode(const CPUPPCState *env)
{
    return env->msr & R_MSR_PR_MASK;
}

static unsigned state_of(CPUState *cs)
{
    CPUPPCState *env = cpu_env(cs);
    unsigned mark = env->msr & R_MSR_PMM_MASK ? VPMU_STATE_MARKED : 0;

    if (in_user_mode(env)) {
        return VPMU_STATE_USER | mark;
    }
    return (env->msr & MSR_HVB ? VPMU_STATE_HYPERVISOR : VPMU_STATE_KERNEL) |
           mark;
}

static void set_line(CPUState *cs, bool level)
{
    ppc_set_irq(POWERPC_CPU(cs), PPC_INTERRUPT_PERFM, level);
}

static bool is_masked(CPUState *cs)
{
    return !(cpu_env(cs)->msr & R_MSR_EE_MASK);
}

static void get_time_base(uint32_t *hz, uint64_t *offset)
{
    const ppc_tb_t *time_base = cpu_env(vpmu_host.loaded)->tb_env;

    /* A machine may have none, or have stopped it.  It is then very slow. */
    *hz = time_base ? MAX(time_base->tb_freq, 1) : 1;
    *offset = time_base ? time_base->tb_offset : 0;
}

bool vpmu_target_probe(CPUState *cs, const char *wanted, Error **errp)
{
    uint32_t pvr = POWERPC_CPU_GET_CLASS(cs)->pvr;

    if (wanted) {
        error_setg(errp, "vpmu: on PowerPC, -cpu chooses the model");
        return false;
    }
    model = vpmu_ppc_find_model(pvr);
    if (!model) {
        g_autofree char *name =
            cpu_model_from_type(object_get_typename(OBJECT(cs)));

        error_setg(errp, "vpmu has no model of the PMU of %s (PVR 0x%08x)",
                   name, pvr);
        error_append_hint(errp, "It has the 750, 7400, 7450 and 970 families, "
                                "POWER8, POWER9, e500, e500mc and e5500.\n");
        return false;
    }
    vpmu_host.model =
        (VpmuModel){ "ppc",    model->name, pvr,      model->counters,
                     state_of, set_line,    is_masked };
    vpmu_slots.time_base = get_time_base;

    /* Some of QEMU's models lack the mark, by which a handler hides itself. */
    CPU_FOREACH (cs) {
        cpu_env(cs)->msr_mask |= R_MSR_PMM_MASK;
    }
    return true;
}

enum vpmu_status vpmu_target_init_vcpu(struct vpmu_vcpu *pmu,
                                       const struct vpmu_policy *policy)
{
    return vpmu_ppc_vcpu_init(pmu, &vpmu_bank, vpmu_host.model.cpu_id, policy);
}

bool vpmu_ppc_traps(bool pmr, unsigned number)
{
    return model->pmrs == pmr && vpmu_ppc_has_register(model, number);
}

void vpmu_ppc_take_interrupt(CPUState *cs)
{
    if (cs == vpmu_host.loaded) {
        vpmu_vcpu_of(cs)->interrupted = true;
        vpmu_trap_end(cs, vpmu_ppc_interrupt_taken(vpmu_trap_begin(cs)));
    }
}

/* NIP is at the instruction for an exception, and after it for a sample. */
static struct vpmu_vcpu *begin_access(CPUPPCState *env)
{
    env->nip += 4;
    return vpmu_trap_begin(env_cpu(env));
}

static void end_access(CPUPPCState *env, unsigned result)
{
    vpmu_trap_end(env_cpu(env), result);
    env->nip -= 4;
    if (result & VPMU_PPC_UNAVAILABLE) {
        env->spr[SPR_FSCR] =
            deposit64(env->spr[SPR_FSCR], FSCR_IC_POS, 8, FSCR_IC_PMU);
        raise_exception_err_ra(env, POWERPC_EXCP_FU, 0, 0);
    }
    if (result & VPMU_PPC_PRIVILEGED) {
        raise_exception_err_ra(env, POWERPC_EXCP_PROGRAM,
                               POWERPC_EXCP_PRIV | POWERPC_EXCP_PRIV_REG, 0);
    }
    /* As for any illegal instruction: QEMU picks the CPU's own interrupt. */
    if (result & VPMU_PPC_NOT_DONE) {
        raise_exception_err_ra(env, POWERPC_EXCP_HV_EMU,
                               POWERPC_EXCP_INVAL | POWERPC_EXCP_INVAL_SPR, 0);
    }
}

target_ulong helper_vpmu_read(CPUPPCState *env, uint32_t number)
{
    uint64_t value = 0;

    end_access(env, vpmu_ppc_read(begin_access(env), number, in_user_mode(env),
                                  &value));
    return value;
}

void helper_vpmu_write(CPUPPCState *env, uint32_t number, target_ulong value)
{
    end_access(env, vpmu_ppc_write(begin_access(env), number, in_user_mode(env),
                                   value));
}
