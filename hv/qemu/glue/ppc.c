/*
 * PowerPC: the CPU's state, its interrupt, and its accesses to the PMU.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "cpu.h"
#include "exec/helper-proto.h"
#include "hw/ppc/ppc.h"
#include "qapi/error.h"
#include "private.h"

static const struct vpmu_ppc_model *model;

bool vpmu_target_probe(CPUState *cs, const char *wanted, VpmuModel *found,
                       Error **errp)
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
    *found = (VpmuModel){ "ppc", model->name, pvr, model->counters };

    /* Some of QEMU's models lack the mark, by which a handler hides itself. */
    CPU_FOREACH (cs) {
        cpu_env(cs)->msr_mask |= R_MSR_PMM_MASK;
    }
    return true;
}

enum vpmu_status vpmu_target_init_vcpu(struct vpmu_vcpu *pmu,
                                       const struct vpmu_bank *bank,
                                       const struct vpmu_policy *policy)
{
    return vpmu_ppc_vcpu_init(pmu, bank, vpmu_host.model.cpu_id, policy);
}

static bool in_user_mode(const CPUPPCState *env)
{
    return env->msr & R_MSR_PR_MASK;
}

unsigned vpmu_target_state(CPUState *cs)
{
    CPUPPCState *env = cpu_env(cs);
    unsigned mark = env->msr & R_MSR_PMM_MASK ? VPMU_STATE_MARKED : 0;

    if (in_user_mode(env)) {
        return VPMU_STATE_USER | mark;
    }
    return (env->msr & MSR_HVB ? VPMU_STATE_HYPERVISOR : VPMU_STATE_KERNEL) |
           mark;
}

void vpmu_target_set_line(CPUState *cs, bool level)
{
    ppc_set_irq(POWERPC_CPU(cs), PPC_INTERRUPT_PERFM, level);
}

bool vpmu_target_is_masked(CPUState *cs)
{
    return !(cpu_env(cs)->msr & R_MSR_EE_MASK);
}

void vpmu_target_time_base(CPUState *cs, uint32_t *hz, uint64_t *offset)
{
    const ppc_tb_t *time_base = cpu_env(cs)->tb_env;

    /* A machine may have none, or have stopped it.  It is then very slow. */
    *hz = time_base ? MAX(time_base->tb_freq, 1) : 1;
    *offset = time_base ? time_base->tb_offset : 0;
}

uint32_t vpmu_target_address_space(CPUState *cs)
{
    CPUPPCState *env = cpu_env(cs);

    /* Book E's PID has the number of POWER9's.  A hashed MMU has neither. */
    return env->spr[SPR_BOOKS_PID] ?: env->sr[0] & 0xffffff;
}

hwaddr vpmu_target_translate(CPUState *cs, vaddr page)
{
    return cpu_get_phys_page_debug(cs, page);
}

static bool is_little_endian(CPUState *cs)
{
    return cpu_env(cs)->msr & R_MSR_LE_MASK;
}

static bool read_word(void *context, uint64_t address, uint64_t *word)
{
    VpmuMemory *memory = context;
    const void *ram = vpmu_guest_ram(memory, address);

    if (ram) {
        *word = is_little_endian(memory->cs) ? ldl_le_p(ram) : ldl_be_p(ram);
    }
    return ram;
}

/*
 * On the kernel's way in and out, r1 and LR are still the program's.  That is
 * so in real mode with the program's MSR in SRR1.  Otherwise it shows when a
 * kernel in the upper half of the address space would return to the lower.
 */
static unsigned kernel_frames(const CPUPPCState *env, uint64_t upper_half,
                              const uint64_t *addresses, unsigned count)
{
    unsigned frames = 0;

    if (!(env->nip & upper_half)) {
        return !(env->msr & R_MSR_IR_MASK) && env->spr[SPR_SRR1] & R_MSR_PR_MASK
                   ? 0
                   : count;
    }
    while (frames < count && addresses[frames] & upper_half) {
        frames++;
    }
    return frames;
}

unsigned vpmu_target_walk_stack(CPUState *cs, uint64_t *addresses,
                                unsigned room)
{
    CPUPPCState *env = cpu_env(cs);
    VpmuMemory memory = { .cs = cs };
    struct vpmu_ppc_frame start = { .little_endian = is_little_endian(cs) };
    uint64_t mask;
    unsigned count;

#ifdef TARGET_PPC64
    start.wide = msr_is_64bit(env, env->msr);
#endif
    mask = start.wide ? UINT64_MAX : UINT32_MAX;
    start.pc = env->nip & mask;
    start.sp = env->gpr[1] & mask;
    start.lr = env->lr & mask;
    count = vpmu_ppc_walk_stack(&start, read_word, &memory, addresses, room);
    return in_user_mode(env)
               ? count
               : kernel_frames(env, mask / 2 + 1, addresses, count);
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
