/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The workarounds of the SMC Calling Convention 1.1. They only keep a tally. */
#include "qemu/osdep.h"
#include "core.h"
#include "kvm-consts.h"

#define SMCCC_VERSION 0x80000000
#define SMCCC_ARCH_FEATURES 0x80000001
#define SMCCC_FLUSH_BRANCH_PREDICTOR 0x80008000 /* ARCH_WORKAROUND_1 */
#define SMCCC_DISABLE_STORE_BYPASS 0x80007fff   /* ARCH_WORKAROUND_2 */
#define SMCCC_1_1 0x10001

#define STORE_BYPASS_OPC2 3

bool strict_firmware_call(CPUState *cs, uint32_t function, uint32_t argument,
                          int32_t *result)
{
    StrictCore *core = cpu_core(cs);

    if (!strict_options()->firmware_workarounds) {
        return false;
    }
    *result = 0;
    switch (function) {
    case QEMU_PSCI_1_0_FN_PSCI_FEATURES:
        return argument == SMCCC_VERSION;
    case SMCCC_VERSION:
        *result = SMCCC_1_1;
        return true;
    case SMCCC_ARCH_FEATURES:
        return argument == SMCCC_FLUSH_BRANCH_PREDICTOR ||
               argument == SMCCC_DISABLE_STORE_BYPASS;
    case SMCCC_DISABLE_STORE_BYPASS:
        core->store_bypass_off = argument;
        core->store_bypass_calls++;
        return true;
    default:
        return function == SMCCC_FLUSH_BRANCH_PREDICTOR;
    }
}

static uint64_t store_bypass_read(CPUARMState *env, const ARMCPRegInfo *ri)
{
    StrictCore *core = cpu_core(env_cpu(env));

    return core->store_bypass_calls << 1 | core->store_bypass_off;
}

void core_firmware_init(ARMCPU *cpu)
{
    core_define_register(cpu, "STORE_BYPASS", STORE_BYPASS_OPC2,
                         store_bypass_read, NULL);
}
