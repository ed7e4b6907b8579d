/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The PMU's registers: who may access them, and what they hold. */
#include "qemu/osdep.h"
#include "qemu/error-report.h"
#include "migration/blocker.h"
#include "qapi/error.h"
#include "core.h"
#include "pmu.h"
#include "cpregs.h"

/* PMUSERENR. Its EN bit allows all that the others do. */
#define EN 1U
#define SW 2U
#define CR 4U
#define ER 8U
#define ANYONE 16U

#define PMCR_IDENTITY 0xffff0000U
#define FGT_PMUSERENR_EL0 (FGT_HDFGRTR | R_HDFGRTR_EL2_PMUSERENR_EL0_SHIFT)

typedef enum Kind {
    CONTROL,
    ENABLES,
    FLAGS,
    INTERRUPTS,
    INCREMENT,
    SELECT,
    USER_ENABLE,
    COMMON_EVENTS,
    MACHINE,
    COUNT,
    TYPE,
} Kind;

/* A register's argument: a counter's number or SELECTED; SET or CLEAR. */
#define SELECTED PMU_COUNTERS
enum { CLEAR, SET };

typedef struct Register {
    const char *name;
    uint8_t crn, crm, opc2;
    Kind kind;
    unsigned argument;
    CPAccessRights access;
    unsigned user_read, user_write;
    FGTBit fgt;
} Register;

/* clang-format off */
static const Register registers[] = {
    { "PMCR",       9, 12, 0, CONTROL, 0, PL0_RW, 0, 0, FGT_PMCR_EL0 },
    { "PMCNTENSET", 9, 12, 1, ENABLES, SET, PL0_RW, 0, 0, FGT_PMCNTEN },
    { "PMCNTENCLR", 9, 12, 2, ENABLES, CLEAR, PL0_RW, 0, 0, FGT_PMCNTEN },
    { "PMOVSCLR",   9, 12, 3, FLAGS, CLEAR, PL0_RW, 0, 0, FGT_PMOVS },
    { "PMSWINC",    9, 12, 4, INCREMENT, 0, PL0_W, 0, SW, FGT_PMSWINC_EL0 },
    { "PMSELR",     9, 12, 5, SELECT, 0, PL0_RW, ER, ER, FGT_PMSELR_EL0 },
    { "PMCEID0",    9, 12, 6, COMMON_EVENTS, 0, PL0_R, 0, 0, FGT_PMCEIDN_EL0 },
    { "PMCEID1",    9, 12, 7, COMMON_EVENTS, 1, PL0_R, 0, 0, FGT_PMCEIDN_EL0 },
    { "PMCCNTR",    9, 13, 0, COUNT, PMU_CYCLE_COUNTER, PL0_RW, CR, 0,
      FGT_PMCCNTR_EL0 },
    { "PMXEVTYPER", 9, 13, 1, TYPE, SELECTED, PL0_RW, 0, 0,
      FGT_PMEVTYPERN_EL0 },
    { "PMXEVCNTR",  9, 13, 2, COUNT, SELECTED, PL0_RW, ER, 0,
      FGT_PMEVCNTRN_EL0 },
    { "PMUSERENR",  9, 14, 0, USER_ENABLE, 0, PL0_R | PL1_RW, ANYONE, 0,
      FGT_PMUSERENR_EL0 },
    { "PMINTENSET", 9, 14, 1, INTERRUPTS, SET, PL1_RW, 0, 0, FGT_PMINTEN },
    { "PMINTENCLR", 9, 14, 2, INTERRUPTS, CLEAR, PL1_RW, 0, 0, FGT_PMINTEN },
    { "PMOVSSET",   9, 14, 3, FLAGS, SET, PL0_RW, 0, 0, FGT_PMOVS },
};

/* AArch32's views of the upper halves of PMCEID0 and PMCEID1. */
static const Register upper_events[] = {
    { "PMCEID2", 9, 14, 4, COMMON_EVENTS, 2, PL0_R, 0, 0, FGT_PMCEIDN_EL0 },
    { "PMCEID3", 9, 14, 5, COMMON_EVENTS, 3, PL0_R, 0, 0, FGT_PMCEIDN_EL0 },
};
static const Register first_count =
    { "PMEVCNTR", 14, 8, 0, COUNT, 0, PL0_RW, ER, 0, FGT_PMEVCNTRN_EL0 };
static const Register first_type =
    { "PMEVTYPER", 14, 12, 0, TYPE, 0, PL0_RW, 0, 0, FGT_PMEVTYPERN_EL0 };
static const Register long_cycles =
    { "PMCCNTR64", 0, 9, 0, COUNT, PMU_CYCLE_COUNTER, PL0_RW, CR, 0,
      FGT_PMCCNTR_EL0 };
static const Register cycle_filter =
    { "PMCCFILTR", 14, 15, 7, TYPE, PMU_CYCLE_COUNTER, PL0_RW, 0, 0,
      FGT_PMCCFILTR_EL0 };
static const Register machine =
    { "PMMIR", 9, 14, 6, MACHINE, 0, PL1_R, 0, 0, FGT_PMMIR_EL1 };
/* clang-format on */

/* The counters that the current level may use. */
static uint32_t visible(StrictPMU *pmu)
{
    CPUARMState *env = &pmu->cpu->env;
    bool is_guest = arm_current_el(env) < 2 && arm_is_el2_enabled(env);

    return pmu_counter_mask(env) & ~(is_guest ? pmu_reserved(pmu) : 0);
}

static unsigned counter_of(StrictPMU *pmu, const Register *reg)
{
    return reg->argument == SELECTED ? pmu->selected : reg->argument;
}

/* Whether the access is to a counter that is not among these. */
static bool misses(StrictPMU *pmu, const Register *reg, uint32_t counters)
{
    if (reg->kind == COUNT && reg->argument == SELECTED) {
        counters &= ~BIT(PMU_CYCLE_COUNTER);
    }
    return (reg->kind == COUNT || reg->kind == TYPE) &&
           !(counters & BIT(counter_of(pmu, reg)));
}

/* In the order of the architecture's pseudocode. */
static CPAccessResult check_access(CPUARMState *env, const ARMCPRegInfo *ri,
                                   bool isread)
{
    StrictPMU *pmu = cpu_pmu(env_cpu(env));
    const Register *reg = ri->opaque;
    int el = arm_current_el(env);
    unsigned allowing = EN | (isread ? reg->user_read : reg->user_write);
    uint32_t traps = MDCR_TPM | (reg->kind == CONTROL ? MDCR_TPMCR : 0);
    /* Without FEAT_FGT, a core may choose what a missing counter does. */
    CPAccessResult missing =
        strict_options()->ignores_absent ? CP_ACCESS_OK : CP_ACCESS_UNDEFINED;

    if (misses(pmu, reg, pmu_counter_mask(env))) {
        return missing;
    }
    if (el == 0 && !((pmu->user_enable | ANYONE) & allowing)) {
        return CP_ACCESS_TRAP_EL1;
    }
    if (el < 2 && arm_mdcr_el2_eff(env) & traps) {
        return CP_ACCESS_TRAP_EL2;
    }
    if (misses(pmu, reg, visible(pmu))) {
        return cpu_isar_feature(aa64_fgt, pmu->cpu) ? CP_ACCESS_TRAP_EL2
                                                    : missing;
    }
    return el < 3 && env->cp15.mdcr_el3 & MDCR_TPM ? CP_ACCESS_TRAP_EL3
                                                   : CP_ACCESS_OK;
}

static uint32_t *bitmap(StrictPMU *pmu, Kind kind)
{
    if (kind == ENABLES) {
        return &pmu->enables;
    }
    return kind == FLAGS ? &pmu->flags : &pmu->interrupts;
}

static uint64_t read_control(StrictPMU *pmu)
{
    CPUARMState *env = &pmu->cpu->env;
    uint64_t counters = arm_current_el(env) < 2 && arm_is_el2_enabled(env)
                            ? env->cp15.mdcr_el2 & MDCR_HPMN
                            : pmu_num_counters(env);

    return (pmu->cpu->isar.reset_pmcr_el0 & PMCR_IDENTITY) |
           counters << PMCRN_SHIFT | pmu->control;
}

static uint64_t read_count(StrictPMU *pmu, unsigned n)
{
    bool is_wide = n == PMU_CYCLE_COUNTER
                       ? pmu_is_v3(pmu)
                       : cpu_isar_feature(any_pmuv3p5, pmu->cpu);

    return pmu->counter[n].value & (is_wide ? UINT64_MAX : UINT32_MAX);
}

static uint64_t read_value(StrictPMU *pmu, const Register *reg)
{
    uint64_t events = reg->argument % 2 ? pmu->cpu->pmceid1 : pmu->cpu->pmceid0;

    switch (reg->kind) {
    case CONTROL:
        return read_control(pmu);
    case ENABLES:
    case FLAGS:
    case INTERRUPTS:
        return *bitmap(pmu, reg->kind) & visible(pmu);
    case SELECT:
        return pmu->selected;
    case USER_ENABLE:
        return pmu->user_enable;
    case COMMON_EVENTS:
        return reg->argument < 2 ? events : events >> 32;
    case COUNT:
        return read_count(pmu, counter_of(pmu, reg));
    case TYPE:
        return pmu->counter[counter_of(pmu, reg)].type;
    case MACHINE:
        return core_pmmir();
    default:
        return 0;
    }
}

static void write_control(StrictPMU *pmu, uint32_t value)
{
    ARMCPU *cpu = pmu->cpu;
    uint32_t cleared = (value & PMCRP ? ~BIT(PMU_CYCLE_COUNTER) : 0) |
                       (value & PMCRC ? BIT(PMU_CYCLE_COUNTER) : 0);

    FOR_EACH_COUNTER (n, cleared & visible(pmu)) {
        pmu->counter[n].value = 0;
    }
    pmu->control = value & (PMCRE | PMCRD | PMCRX | PMCRDP |
                            (pmu_is_v3(pmu) ? PMCRLC : 0) |
                            (cpu_isar_feature(any_pmuv3p5, cpu) ? PMCRLP : 0));
    if (arm_feature(&cpu->env, ARM_FEATURE_AARCH64) &&
        !cpu_isar_feature(aa64_aa32, cpu)) {
        pmu->control = (pmu->control & ~PMCRD) | PMCRLC;
    }
}

static void write_type(StrictPMU *pmu, unsigned n, uint32_t value)
{
    CPUARMState *env = &pmu->cpu->env;
    uint32_t kept = PMXEVTYPER_P | PMXEVTYPER_U;
    uint32_t event = pmu_is_v3(pmu) ? 0x3ff : 0xff;

    if (arm_feature(env, ARM_FEATURE_EL2)) {
        kept |= PMXEVTYPER_NSH;
    }
    if (arm_feature(env, ARM_FEATURE_EL3)) {
        kept |= PMXEVTYPER_NSK | PMXEVTYPER_NSU |
                (pmu_is_v3(pmu) ? PMXEVTYPER_M : 0);
    }
    if (cpu_isar_feature(any_pmuv3p1, pmu->cpu)) {
        event = PMXEVTYPER_EVTCOUNT;
    }
    event &= n == PMU_CYCLE_COUNTER ? 0 : value;

    pmu_late_flush(pmu, BIT(n));
    pmu->counter[n].type = (value & kept) | event;
    pmu->counter[n].source =
        n == PMU_CYCLE_COUNTER ? SOURCE_CLOCK : pmu_event_source(pmu, event);
}

static void increment(StrictPMU *pmu, uint32_t counters)
{
    FOR_EACH_COUNTER (n, counters & pmu->counting & ~BIT(PMU_CYCLE_COUNTER)) {
        if ((pmu->counter[n].type & PMXEVTYPER_EVTCOUNT) == PMU_SW_INCR) {
            pmu_add(pmu, n, 1);
        }
    }
}

static void write_value(StrictPMU *pmu, const Register *reg, uint64_t value)
{
    uint32_t counters = value & visible(pmu);

    switch (reg->kind) {
    case CONTROL:
        write_control(pmu, value);
        break;
    case ENABLES:
    case FLAGS:
    case INTERRUPTS:
        *bitmap(pmu, reg->kind) &= ~counters;
        *bitmap(pmu, reg->kind) |= reg->argument == SET ? counters : 0;
        break;
    case INCREMENT:
        increment(pmu, counters);
        break;
    case SELECT:
        pmu->selected = value % PMU_COUNTERS;
        break;
    case USER_ENABLE:
        pmu->user_enable = value & (pmu_is_v3(pmu) ? EN | SW | CR | ER : EN);
        break;
    case COUNT:
        pmu->counter[counter_of(pmu, reg)].value = value;
        break;
    case TYPE:
        write_type(pmu, counter_of(pmu, reg), value);
        break;
    default:
        break;
    }
}

static uint64_t register_read(CPUARMState *env, const ARMCPRegInfo *ri)
{
    StrictPMU *pmu = cpu_pmu(env_cpu(env));
    const Register *reg = ri->opaque;

    pmu_catch_up(pmu);
    pmu_late_before_access(pmu);
    core_serror_pmu_access(env_cpu(env));
    pmu_plan(pmu);
    return misses(pmu, reg, visible(pmu)) ? 0 : read_value(pmu, reg);
}

static void register_write(CPUARMState *env, const ARMCPRegInfo *ri,
                           uint64_t value)
{
    StrictPMU *pmu = cpu_pmu(env_cpu(env));
    const Register *reg = ri->opaque;

    pmu_catch_up(pmu);
    pmu_late_before_access(pmu);
    core_serror_pmu_access(env_cpu(env));
    if (!misses(pmu, reg, visible(pmu))) {
        if (reg->kind == COUNT && ri->state == ARM_CP_STATE_AA32 &&
            !(ri->type & ARM_CP_64BIT)) {
            value = deposit64(read_value(pmu, reg), 0, 32, value);
        }
        write_value(pmu, reg, value);
    }
    pmu_apply(pmu);
}

static void define_view(ARMCPU *cpu, const Register *reg, CPState state)
{
    bool is_64 = state == ARM_CP_STATE_AA64;
    ARMCPRegInfo info = {
        .name = reg->name,
        .state = state,
        .cp = is_64 ? 0 : 15,
        .opc0 = is_64 ? 3 : 0,
        .opc1 =
            is_64 && reg->kind != INTERRUPTS && reg->kind != MACHINE ? 3 : 0,
        .crn = reg->crn,
        .crm = reg->crm,
        .opc2 = reg->opc2,
        .type = ARM_CP_IO | ARM_CP_NO_RAW |
                (reg == &long_cycles ? ARM_CP_64BIT : 0),
        .access = reg->access,
        .fgt = reg->fgt,
        .accessfn = check_access,
        .readfn = register_read,
        .writefn = register_write,
        .opaque = (void *)reg,
    };

    define_one_arm_cp_reg(cpu, &info);
}

static void define(ARMCPU *cpu, const Register *reg)
{
    define_view(cpu, reg, ARM_CP_STATE_AA32);
    define_view(cpu, reg, ARM_CP_STATE_AA64);
}

/* Absent counters too, since a core may ignore accesses to them. */
static void define_numbered(ARMCPU *cpu, const Register *first)
{
    for (unsigned n = 0; n < PMU_CYCLE_COUNTER; n++) {
        Register *reg = g_memdup2(first, sizeof(*first));

        reg->name = g_strdup_printf("%s%u", first->name, n);
        reg->crm += n / 8;
        reg->opc2 = n % 8;
        reg->argument = n;
        define(cpu, reg);
    }
}

static gboolean is_pmu_register(gpointer key, gpointer value, gpointer data)
{
    return g_str_has_prefix(((ARMCPRegInfo *)value)->name, "PM");
}

static void define_registers(StrictPMU *pmu)
{
    ARMCPU *cpu = pmu->cpu;

    g_hash_table_foreach_remove(cpu->cp_regs, is_pmu_register, NULL);
    for (int i = 0; i < ARRAY_SIZE(registers); i++) {
        define(cpu, &registers[i]);
    }
    if (pmu_is_v3(pmu)) {
        define_numbered(cpu, &first_count);
        define_numbered(cpu, &first_type);
        define(cpu, &cycle_filter);
        define_view(cpu, &long_cycles, ARM_CP_STATE_AA32);
    }
    if (cpu_isar_feature(aa32_pmuv3p1, cpu)) {
        define_view(cpu, &upper_events[0], ARM_CP_STATE_AA32);
        define_view(cpu, &upper_events[1], ARM_CP_STATE_AA32);
    }
    if (cpu_isar_feature(any_pmuv3p4, cpu)) {
        define(cpu, &machine);
    }
}

static void after_el_change(ARMCPU *cpu, void *opaque)
{
    strict_pmu_check_level(CPU(cpu));
}

void strict_pmu_realize(CPUState *cs)
{
    ARMCPU *cpu = ARM_CPU(cs);
    Error *blocker = NULL;
    StrictPMU *pmu;

    strict_options(); /* So that they are checked. */
    if (!arm_feature(&cpu->env, ARM_FEATURE_PMU)) {
        return;
    }
    if (strict_options()->ignores_absent && cpu_isar_feature(aa64_fgt, cpu)) {
        error_report("ignores-absent needs a CPU without FEAT_FGT");
        exit(EXIT_FAILURE);
    }
    error_setg(&blocker, "the strict PMU's state is not saved");
    migrate_add_blocker(&blocker, &error_fatal);

    cs->opaque = pmu = g_new0(StrictPMU, 1);
    pmu->cpu = cpu;
    pmu->reset_random = strict_random_new("reset", cs->cpu_index);
    pmu->skid_random = strict_random_new("skid", cs->cpu_index);
    pmu->late_random = strict_random_new("late", cs->cpu_index);
    for (unsigned event = 0; event < 32; event++) {
        cpu->pmceid0 |= (uint64_t)pmu_has_event(pmu, event) << event;
        cpu->pmceid1 |= (uint64_t)pmu_has_event(pmu, event + 32) << event;
    }
    pmu_clock_init(pmu);
    pmu_late_init(pmu);
    define_registers(pmu);
    arm_register_el_change_hook(cpu, after_el_change, NULL);
}

/* What the architecture calls UNKNOWN. */
static uint64_t unknown(StrictPMU *pmu)
{
    uint64_t high = g_rand_int(pmu->reset_random);
    uint32_t low = g_rand_int(pmu->reset_random);

    return strict_options()->random_reset ? high << 32 | low : 0;
}

void strict_pmu_reset(CPUState *cs)
{
    StrictPMU *pmu = cpu_pmu(cs);
    uint32_t all;

    if (!pmu) {
        return;
    }
    all = pmu_counter_mask(cpu_env(cs));
    pmu_catch_up(pmu);
    pmu->ticking = false;
    pmu->late_counters = 0;
    write_control(pmu, unknown(pmu) & ~PMCRE);
    pmu->enables = unknown(pmu) & all;
    pmu->interrupts = unknown(pmu) & all;
    pmu->flags = unknown(pmu) & all;
    pmu->selected = unknown(pmu) % PMU_COUNTERS;
    pmu->user_enable = pmu_is_v3(pmu) ? unknown(pmu) & (EN | SW | CR | ER) : 0;
    FOR_EACH_COUNTER (n, all) {
        write_type(pmu, n, unknown(pmu));
        pmu->counter[n].value = unknown(pmu);
    }
    pmu_apply(pmu);
}
