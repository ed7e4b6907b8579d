/* SPDX-License-Identifier: GPL-2.0-only */
/* Takes over each CPU's PMU as the CPU comes and goes. */
#include <xen/cpu.h>
#include <xen/init.h>
#include <xen/lib.h>
#include <xen/xmalloc.h>

#include <asm/cpufeature.h>

#include <public/arch-arm/vpmu-compatible.h>

#include "private.h"

#define PART_CORTEX_A7 0xc07

const struct vpmu_arm_host *__read_mostly vpmu_host;
const char *__read_mostly vpmu_absence;
uint64_t __read_mostly vpmu_cycles_hz;
bool __read_mostly vpmu_ignores_absent;

DEFINE_PER_CPU_READ_MOSTLY(struct vpmu_cpu *, vpmu_cpu);
static DEFINE_PER_CPU_READ_MOSTLY(void *, cpu_storage);

static struct vpmu_arm_host __read_mostly boot_pmu;

static struct vpmu_arm_core this_core(void)
{
    const struct cpuinfo_arm *c = &current_cpu_data;

    return (struct vpmu_arm_core){
        .clock_hz = cpu_khz * 1000ULL,
        .midr = c->midr.bits,
#ifdef CONFIG_ARM_64
        .pmu_version = c->dbg64.pmu_ver,
        .has_el3 = c->pfr64.el3 != 0,
#else
        /* Every CPU that 32-bit Xen boots on has PMUv2, or no PMU. */
        .pmu_version = c->dbg32.perfmon == VPMU_ARM_PMUV2 ? VPMU_ARM_PMUV2 : 0,
        .has_el3 = c->pfr32.security != 0,
#endif
    };
}

enum vpmu_status vpmu_check_direct(const struct vpmu_policy *policy)
{
    return vpmu_direct_supported() ? vpmu_arm_check_direct(vpmu_host, policy)
                                   : VPMU_ERROR_NO_DIRECT_MODE;
}

unsigned int vpmu_model(const struct domain *d)
{
    /* In AArch32, only PMSELR reaches the counters that the CPU lacks. */
    if ( IS_ENABLED(CONFIG_ARM_64) )
        return d->arch.vpmu->policy.counters > boot_pmu.counters
                   ? XEN_ARM_VPMU_CORTEX_A7
                   : XEN_ARM_VPMU_V3;

    /* The only other core, Brahma-B15, has the Cortex-A15's events. */
    return MIDR_PARTNUM(boot_pmu.core.midr) == PART_CORTEX_A7
               ? XEN_ARM_VPMU_CORTEX_A7
               : XEN_ARM_VPMU_CORTEX_A15;
}

uint32_t vpmu_midr(void)
{
    return boot_pmu.core.midr;
}

static int allocate_cpu(unsigned int cpu)
{
    per_cpu(cpu_storage, cpu) = xzalloc_bytes(vpmu_cpu_size());

    return per_cpu(cpu_storage, cpu) ? 0 : -ENOMEM;
}

/* Returns NULL, or why this CPU's PMU cannot be used. */
static const char *start_cpu(void)
{
    struct vpmu_arm_core core = this_core();
    struct vpmu_cpu *cpu = this_cpu(cpu_storage);
    enum vpmu_status status = vpmu_arm_cpu_start(cpu, &core, &boot_pmu);

    if ( status != VPMU_OK )
        return vpmu_status_text(status);

    if ( vpmu_irq_setup_local() )
    {
        vpmu_cpu_stop(cpu);
        return "the PMU's interrupt is in use";
    }

    /* Each vCPU brings the same HPMN; this is for the time before the first. */
    WRITE_SYSREG(MDCR_WITH_HPMN(READ_SYSREG(MDCR_EL2), boot_pmu.counters),
                 MDCR_EL2);
    this_cpu(vpmu_cpu) = cpu;

    return NULL;
}

/* Nothing is saved lazily, so a CPU that is idle holds no guest's state. */
static void stop_cpu_pmu(void *unused)
{
    if ( !this_cpu(vpmu_cpu) )
        return;

    vpmu_sampler_stop_local(NULL);
    vpmu_cpu_stop(this_cpu(vpmu_cpu));
    vpmu_irq_release_local();
    this_cpu(vpmu_cpu) = NULL;
}

static int cpu_callback(struct notifier_block *nfb, unsigned long action,
                        void *hcpu)
{
    unsigned int cpu = (unsigned long)hcpu;
    const char *problem;
    int rc = 0;

    switch ( action )
    {
    case CPU_UP_PREPARE:
        rc = allocate_cpu(cpu);
        break;

    case CPU_STARTING:
        problem = start_cpu();
        if ( problem )
            printk(XENLOG_ERR "vPMU: nothing counts on CPU%u: %s\n", cpu,
                   problem);
        break;

    case CPU_DYING:
        stop_cpu_pmu(NULL);
        break;

    case CPU_UP_CANCELED:
    case CPU_DEAD:
        XFREE(per_cpu(cpu_storage, cpu));
        break;

    default:
        break;
    }

    return rc ? notifier_from_errno(rc) : NOTIFY_DONE;
}

static struct notifier_block cpu_nfb = {
    .notifier_call = cpu_callback,
};

static void __init start_boot_cpu(void *data)
{
    const char *problem = start_cpu();

    if ( problem )
        ACCESS_ONCE(*(const char **)data) = problem;
}

/* A vCPU may run anywhere, so either all CPUs serve or none does. */
static const char *__init start_all_cpus(void)
{
    const char *problem = NULL;
    unsigned int cpu;

    for_each_online_cpu (cpu)
        if ( allocate_cpu(cpu) )
            problem = "out of memory";

    if ( !problem )
        on_each_cpu(start_boot_cpu, &problem, 1);

    if ( problem )
    {
        on_each_cpu(stop_cpu_pmu, NULL, 1);
        for_each_online_cpu (cpu)
            XFREE(per_cpu(cpu_storage, cpu));
    }

    return problem;
}

/* A millisecond gives the rate to well within a megahertz. */
static uint64_t __init measure_cycles_hz(void)
{
    const uint64_t mhz = 1000000;
    uint64_t hz;

    local_irq_disable();
    hz = vpmu_cpu_measure_hz(this_cpu(vpmu_cpu), cpu_khz);
    local_irq_enable();

    return (hz + mhz / 2) / mhz * mhz;
}

static int __init vpmu_init(void)
{
    struct vpmu_arm_core core = this_core();
    enum vpmu_status status = vpmu_arm_probe(&core, &boot_pmu);

    vpmu_absence =
        status != VPMU_OK ? vpmu_status_text(status) : vpmu_irq_find();
    if ( !vpmu_absence )
        vpmu_absence = start_all_cpus();

    if ( vpmu_absence )
    {
        printk("vPMU: disabled: %s\n", vpmu_absence);
        /* Or XEN_DOMCTL_CDF_vpmu would let a guest at the hardware. */
        vpmu_is_available = false;
        return 0;
    }

    vpmu_irq_claim_nodes();
    vpmu_ignores_absent = !vpmu_absent_undefined(boot_pmu.counters);
    vpmu_cycles_hz = measure_cycles_hz();
    vpmu_sampler_init();
    vpmu_usage_init();
    register_cpu_notifier(&cpu_nfb);
    vpmu_host = &boot_pmu;
    if ( core.pmu_version == VPMU_ARM_PMUV2 )
        printk("vPMU: %u event counters, PMUv2\n", boot_pmu.counters);
    else
        printk("vPMU: %u event counters, PMUVer %u, shown as %u\n",
               boot_pmu.counters, core.pmu_version, boot_pmu.guest_version);

    if ( vpmu_ignores_absent )
        printk("vPMU: no guest can have more, since the CPU ignores accesses "
               "to counters that it lacks\n");

    return 0;
}
__initcall(vpmu_init);
