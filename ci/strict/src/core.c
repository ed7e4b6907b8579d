/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sets up a core's options, and makes it look newer than QEMU's newest. */
#include "qemu/osdep.h"
#include "qemu/error-report.h"
#include "core.h"

#define MAX_CPUS 512 /* On the virt board. */
#define PMUV3P9 9
#define SPSR_PM_SHIFT 32

/* Those that QEMU has no name for. */
FIELD(ID_AA64DFR1, SPMU, 32, 4)
FIELD(ID_AA64DFR1, PMICNTR, 36, 4)
FIELD(ID_AA64DFR1, ITE, 44, 4)
FIELD(ID_AA64DFR1, EBEP, 48, 4)
FIELD(ID_AA64DFR1, DPFZS, 52, 4)
FIELD(PMMIR, SLOTS, 0, 8)
FIELD(PMMIR, THWIDTH, 20, 4)
FIELD(PMMIR, EDGE, 24, 4)

/* A field's first version. */
#define HAS(reg, field) BIT_ULL(R_##reg##_##field##_SHIFT)

StrictCore *cpu_core(CPUState *cs)
{
    static StrictCore cores[MAX_CPUS];

    assert(cs->cpu_index < MAX_CPUS);
    return &cores[cs->cpu_index];
}

void core_define_register(ARMCPU *cpu, const char *name, int opc2,
                          CPReadFn *read, CPWriteFn *write)
{
    ARMCPRegInfo reg = {
        .name = name,
        .state = ARM_CP_STATE_BOTH,
        .opc0 = 3,
        .opc1 = 3,
        .crn = 13,
        .crm = 15,
        .opc2 = opc2,
        .access = write ? PL1_RW : PL1_R,
        .type = ARM_CP_IO | ARM_CP_NO_RAW,
        .readfn = read,
        .writefn = write,
    };

    define_one_arm_cp_reg(cpu, &reg);
}

uint64_t core_pmmir(void)
{
    return strict_options()->newer_ids
               ? HAS(PMMIR, SLOTS) | HAS(PMMIR, THWIDTH) | HAS(PMMIR, EDGE)
               : 0;
}

static void show_newer_ids(ARMCPU *cpu)
{
    ARMISARegisters *id = &cpu->isar;

    id->id_aa64dfr0 = FIELD_DP64(id->id_aa64dfr0, ID_AA64DFR0, PMUVER, PMUV3P9);
    id->id_aa64dfr0 |= HAS(ID_AA64DFR0, TRACEVER) | HAS(ID_AA64DFR0, PMSS) |
                       HAS(ID_AA64DFR0, SEBEP) | HAS(ID_AA64DFR0, PMSVER) |
                       HAS(ID_AA64DFR0, TRACEFILT) |
                       HAS(ID_AA64DFR0, TRACEBUFFER) | HAS(ID_AA64DFR0, MTPMU) |
                       HAS(ID_AA64DFR0, BRBE) | HAS(ID_AA64DFR0, EXTTRCBUFF);
    id->id_aa64dfr1 |= HAS(ID_AA64DFR1, SPMU) | HAS(ID_AA64DFR1, PMICNTR) |
                       HAS(ID_AA64DFR1, ITE) | HAS(ID_AA64DFR1, EBEP) |
                       HAS(ID_AA64DFR1, DPFZS);
    id->id_dfr0 = FIELD_DP32(id->id_dfr0, ID_DFR0, PERFMON, PMUV3P9);
    id->id_dfr0 |=
        HAS(ID_DFR0, COPTRC) | HAS(ID_DFR0, MMAPTRC) | HAS(ID_DFR0, TRACEFILT);
    id->id_dfr1 |= HAS(ID_DFR1, MTPMU) | HAS(ID_DFR1, HPMN0);

    /* Every event from 0x4000 on. */
    cpu->pmceid0 |= MAKE_64BIT_MASK(32, 32);
    cpu->pmceid1 |= MAKE_64BIT_MASK(32, 32);
}

static uint64_t *current_spsr(CPUARMState *env)
{
    return &env->banked_spsr[aarch64_banked_spsr_index(arm_current_el(env))];
}

/* FEAT_EBEP's PSTATE.PM, for which QEMU has no room. It masks nothing here. */
static void restore_pm(ARMCPU *cpu, void *opaque)
{
    bool is_return = CPU(cpu)->exception_index < 0;

    if (is_return && is_a64(&cpu->env)) {
        cpu_core(CPU(cpu))->pstate_pm =
            extract64(*current_spsr(&cpu->env), SPSR_PM_SHIFT, 1);
    }
}

static void save_pm(ARMCPU *cpu, void *opaque)
{
    StrictCore *core = cpu_core(CPU(cpu));

    if (CPU(cpu)->exception_index >= 0 && is_a64(&cpu->env)) {
        uint64_t *spsr = current_spsr(&cpu->env);

        *spsr = deposit64(*spsr, SPSR_PM_SHIFT, 1,
                          core->pstate_pm && !(*spsr & PSTATE_nRW));
        core->pstate_pm = true;
    }
}

void strict_core_realize(CPUState *cs)
{
    ARMCPU *cpu = ARM_CPU(cs);

    if (strict_options()->newer_ids) {
        if (!cpu_isar_feature(aa64_pmuv3p5, cpu)) {
            error_report("strict.newer-ids needs a CPU with PMUv3p5");
            exit(1);
        }
        show_newer_ids(cpu);
        arm_register_pre_el_change_hook(cpu, restore_pm, NULL);
        arm_register_el_change_hook(cpu, save_pm, NULL);
    }
    if (strict_options()->serrors) {
        core_serror_init(cpu);
    }
    if (strict_options()->firmware_workarounds) {
        core_firmware_init(cpu);
    }
}
