/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Takes over every CPU's PMU as Xen starts, and serves its interrupt.  On Arm,
 * no CPU comes or goes later.
 */
#include <xen/init.h>
#include <xen/irq.h>
#include <xen/xmalloc.h>

#include "counting/extra/extra.h"
#include "profiling/profiler.h"

#include <vpmu/arm-accessors.h>

static DEFINE_PER_CPU(struct irqaction, pmu_action);
static DEFINE_PER_CPU(bool, started);
static struct vpmu_arm_host __read_mostly boot_pmu;

static void mask_stuck_interrupt(unsigned int irq)
{
    struct irq_desc *desc = irq_to_desc(irq);

    spin_lock(&desc->lock);
    desc->handler->disable(desc);
    spin_unlock(&desc->lock);

    printk(XENLOG_ERR "vPMU: IRQ%u keeps firing on CPU%u with no overflow; "
                      "masked it\n",
           irq, smp_processor_id());
}

static void pmu_interrupt(int irq, void *dev_id, struct cpu_user_regs *regs)
{
    struct vcpu *v = current;
    struct vcpu_vpmu *vpmu = v->arch.vpmu;
    unsigned long flags;
    unsigned int work;

    local_irq_save(flags);

    work = vpmu_cpu_interrupt(this_cpu(vpmu_cpu),
                              vpmu && vpmu->loaded ? vpmu->state : NULL);
    vpmu_do_work(v, work);
    if ( IS_ENABLED(CONFIG_VPMU_PROFILER) &&
         (work & (VPMU_INTERRUPT_SAMPLE | VPMU_INTERRUPT_ALARM)) )
        vpmu_profiler_interrupt(work, regs);
    if ( unlikely(work & VPMU_INTERRUPT_STUCK) )
        mask_stuck_interrupt(irq);

    local_irq_restore(flags);
}

/* Sets vpmu_absence if this CPU's PMU cannot be used. */
static void __init start_cpu(void *unused)
{
    struct vpmu_arm_core core = vpmu_arm_this_core(cpu_khz * 1000ULL);
    enum vpmu_status status =
        vpmu_arm_cpu_start(this_cpu(vpmu_cpu), &core, &boot_pmu);

    /* Interrupts are masked, so this cannot come from request_irq(). */
    this_cpu(pmu_action) =
        (struct irqaction){.handler = pmu_interrupt, .name = "vpmu"};

    if ( status != VPMU_OK )
        ACCESS_ONCE(vpmu_absence) = vpmu_status_text(status);
    /* This also routes an SPI to the calling CPU. */
    else if ( setup_irq(vpmu_irqs[smp_processor_id()], 0,
                        &this_cpu(pmu_action)) )
    {
        vpmu_cpu_stop(this_cpu(vpmu_cpu));
        ACCESS_ONCE(vpmu_absence) = "the PMU's interrupt is in use";
    }
    else
    {
        /* Each vCPU brings the same HPMN; this is for before the first. */
        WRITE_SYSREG(MDCR_WITH_HPMN(READ_SYSREG(MDCR_EL2), boot_pmu.counters),
                     MDCR_EL2);
        this_cpu(started) = true;
    }
}

static void __init stop_started_cpu(void *unused)
{
    if ( !this_cpu(started) )
        return;

    vpmu_cpu_stop(this_cpu(vpmu_cpu));
    release_irq(vpmu_irqs[smp_processor_id()], NULL);
}

/* A vCPU may run anywhere, so either all CPUs serve or none does. */
static void __init start_all_cpus(void)
{
    unsigned int cpu;

    for_each_online_cpu (cpu)
    {
        per_cpu(vpmu_cpu, cpu) = xzalloc_bytes(vpmu_cpu_size());
        if ( !per_cpu(vpmu_cpu, cpu) )
            vpmu_absence = "out of memory";
    }

    if ( !vpmu_absence )
        on_each_cpu(start_cpu, NULL, 1);

    if ( vpmu_absence )
    {
        on_each_cpu(stop_started_cpu, NULL, 1);
        for_each_online_cpu (cpu)
            XFREE(per_cpu(vpmu_cpu, cpu));
    }
}

static int __init vpmu_init(void)
{
    struct vpmu_arm_core core = vpmu_arm_this_core(cpu_khz * 1000ULL);
    enum vpmu_status status = vpmu_arm_probe(&core, &boot_pmu);

    vpmu_absence =
        status != VPMU_OK ? vpmu_status_text(status) : vpmu_irq_find(core.midr);
    if ( !vpmu_absence )
        start_all_cpus();

    if ( vpmu_absence )
    {
        printk("vPMU: disabled: %s\n", vpmu_absence);
        /* Or XEN_DOMCTL_CDF_vpmu would let a guest at the hardware. */
        vpmu_is_available = false;
        return 0;
    }

    vpmu_irq_claim_nodes();
    /* In AArch32, every access to a counter traps. */
    vpmu_ignores_absent = IS_ENABLED(CONFIG_VPMU_VECTOR_BREAKPOINT) &&
                          !vpmu_absent_undefined(boot_pmu.counters);
    vpmu_service = (struct vpmu_arm_service){
        .host = &boot_pmu,
        .extra_counters =
            IS_ENABLED(CONFIG_VPMU_EXTRA_COUNTERS) && !vpmu_ignores_absent,
        .direct = IS_ENABLED(CONFIG_VPMU_DIRECT) && vpmu_direct_supported(),
    };
    if ( IS_ENABLED(CONFIG_VPMU_PROFILER) )
        vpmu_profiler_init();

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
