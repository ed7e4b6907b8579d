/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * SPARC: the CPU's state, its interrupt, its accesses to the PMU and its calls
 * to the sun4v hypervisor.
 */
#include "qemu/osdep.h"
#include "cpu.h"
#include "exec/helper-proto.h"
#include "migration/vmstate.h"
#include "qemu/main-loop.h"
#include "system/reset.h"
#include "counting.h"

#define OVERFLOW_LEVEL 15

static const struct vpmu_sparc_model *model;
static struct vpmu_sun4v_guest guest;

static const VMStateDescription vmstate_sun4v = {
    .name = "vpmu/sun4v",
    .version_id = 1,
    .minimum_version_id = 1,
    .fields =
        (const VMStateField[]){ VMSTATE_UINT8(major, struct vpmu_sun4v_guest),
                                VMSTATE_END_OF_LIST() },
};

static void release_api_group(void *opaque)
{
    guest.major = 0;
}

static unsigned state_of(CPUState *cs)
{
    CPUSPARCState *env = cpu_env(cs);

    if (cpu_hypervisor_mode(env)) {
        return VPMU_STATE_HYPERVISOR;
    }
    return cpu_supervisor_mode(env) ? VPMU_STATE_KERNEL : VPMU_STATE_USER;
}

static void set_line(CPUState *cs, bool level)
{
    CPUSPARCState *env = cpu_env(cs);

    if (level) {
        BQL_LOCK_GUARD();
        /* All that it can ask for is to lower the line, which nothing holds. */
        G_GNUC_UNUSED unsigned work =
            vpmu_sparc_interrupt_posted(vpmu_vcpu_of(cs)->pmu);

        env->softint |= BIT(OVERFLOW_LEVEL);
        cpu_check_irqs(env);
    }
}

/* Returns the VER register of a CPU with that PMU, or 0. */
static uint64_t version_of(const char *name)
{
    static const struct {
        const char *name;
        uint64_t version;
    } models[] = {
        { "ultra3", 0x003e001400000000 },
        { "niagara1", 0x003e002300000000 },
        { "niagara2", 0x003e002400000000 },
    };

    for (unsigned i = 0; i < ARRAY_SIZE(models); i++) {
        if (!g_ascii_strcasecmp(name, models[i].name)) {
            return models[i].version;
        }
    }
    return 0;
}

bool vpmu_target_probe(CPUState *cs, const char *wanted, Error **errp)
{
    uint64_t version = wanted ? version_of(wanted) : cpu_env(cs)->version;

    model = vpmu_sparc_find_model(version);
    if (!model && wanted) {
        error_setg(errp,
                   "vpmu's model is ultra3, niagara1 or niagara2, not '%s'",
                   wanted);
        return false;
    }
    if (!model) {
        error_setg(errp, "vpmu has no model of the PMU of %s",
                   cpu_env(cs)->def.name);
        error_append_hint(errp, "It has Sun-UltraSparc-III, -III-Cu, -T1 and "
                                "-T2.\n");
        return false;
    }
    /* QEMU's SPARC machines have one CPU, so there is never a grace. */
    vpmu_host.model =
        (VpmuModel){ "sparc",  model->name, version >> 32, VPMU_SPARC_COUNTERS,
                     state_of, set_line };
    vmstate_register(NULL, 0, &vmstate_sun4v, &guest);
    qemu_register_reset(release_api_group, NULL);
    return true;
}

enum vpmu_status vpmu_target_init_vcpu(struct vpmu_vcpu *pmu,
                                       const struct vpmu_policy *policy)
{
    return vpmu_sparc_vcpu_init(pmu, &vpmu_bank,
                                (uint64_t)vpmu_host.model.cpu_id << 32, policy);
}

static void end_access(CPUSPARCState *env, unsigned result)
{
    vpmu_trap_end(env_cpu(env), result);
    if (result & VPMU_SPARC_NOT_DONE) {
        cpu_raise_exception_ra(
            env,
            result & VPMU_SPARC_PRIVILEGED_ACTION ? TT_PRIV_ACT : TT_PRIV_INSN,
            0);
    }
}

static bool in_user_mode(CPUSPARCState *env)
{
    return state_of(env_cpu(env)) == VPMU_STATE_USER;
}

target_ulong helper_vpmu_read(CPUSPARCState *env, uint32_t pic)
{
    uint64_t value = 0;

    end_access(env, vpmu_sparc_read(vpmu_trap_begin(env_cpu(env)),
                                    pic ? VPMU_SPARC_PIC : VPMU_SPARC_PCR,
                                    in_user_mode(env), &value));
    return value;
}

void helper_vpmu_write(CPUSPARCState *env, uint32_t pic, target_ulong value)
{
    end_access(env, vpmu_sparc_write(vpmu_trap_begin(env_cpu(env)),
                                     pic ? VPMU_SPARC_PIC : VPMU_SPARC_PCR,
                                     in_user_mode(env), value));
}

void helper_vpmu_note_state(CPUSPARCState *env)
{
    vpmu_note_state(env_cpu(env));
}

bool vpmu_sparc_is_sun4v(void)
{
    return model->api_group != 0;
}

bool vpmu_sparc_hypercall(CPUState *cs)
{
    CPUSPARCState *env = cpu_env(cs);
    uint64_t *outs = &env->regwptr[WREG_O0];
    unsigned result;

    if (cs->exception_index < TT_HTRAP || cpu_hypervisor_mode(env)) {
        return false;
    }
    guest.has_counters = vpmu_guest.state == VPMU_GUEST_ACTIVE;
    result = vpmu_sun4v_call(vpmu_trap_begin(cs), &guest,
                             cs->exception_index - TT_TRAP, outs);
    vpmu_trap_end(cs, result);
    if (result & VPMU_SPARC_NOT_PMU) {
        /* A sun4u CPU has no such traps, and drops the number's high bit. */
        cs->exception_index -= cpu_has_hypervisor(env) ? 0 : TT_HTRAP - TT_TRAP;
        return false;
    }
    vpmu_vcpu_of(cs)->hypercalls += outs[0] == 0;
    env->pc = env->npc;
    env->npc += 4;
    cs->exception_index = -1;
    return true;
}
