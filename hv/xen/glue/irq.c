/* SPDX-License-Identifier: GPL-2.0-only */
/* The physical overflow interrupt: one PPI, or an SPI for each CPU. */
#include <xen/acpi.h>
#include <xen/device_tree.h>
#include <xen/init.h>
#include <xen/irq.h>

#include <asm/gic.h>

#include <public/arch-arm/vpmu-compatible.h>

#include "private.h"

/* By logical CPU, including those that are offline; 0 for none. */
static unsigned int __read_mostly cpu_irq[NR_CPUS];
static DEFINE_PER_CPU(struct irqaction, pmu_action);

/* The first that was found.  It matters only if a CPU is left without. */
static char problem[128];
#define NOTE_PROBLEM(...)                                                      \
    ((void)(problem[0] || snprintf(problem, sizeof(problem), __VA_ARGS__)))

/* Boards name the generic binding or just their core's: "arm,<core>-pmu". */
static bool __init is_cpu_pmu(const struct dt_device_node *node)
{
    static const struct dt_device_match matches[] __initconst = {
        DT_MATCH_COMPATIBLE("apm,potenza-pmu"),
        DT_MATCH_COMPATIBLE("arm,armv8-pmuv3"),
        DT_MATCH_COMPATIBLE("brcm,vulcan-pmu"),
        DT_MATCH_COMPATIBLE("cavium,thunder-pmu"),
        DT_MATCH_COMPATIBLE("nvidia,carmel-pmu"),
        DT_MATCH_COMPATIBLE("nvidia,denver-pmu"),
        {/* sentinel */},
    };
    const char *name;

    if ( dt_match_node(matches, node) )
        return true;

    if ( dt_property_read_string(node, "compatible", &name) )
        return false;

    return (!strncmp(name, "arm,cortex-", strlen("arm,cortex-")) ||
            !strncmp(name, "arm,neoverse-", strlen("arm,neoverse-"))) &&
           !strcmp(strrchr(name, '-'), "-pmu");
}

/* The logical CPU that a PMU node's SPI belongs to, or nr_cpu_ids. */
static unsigned int __init spi_owner(struct dt_device_node *node,
                                     unsigned int index)
{
    const struct dt_device_node *cpu_node;
    const __be32 *reg;
    unsigned int cpu;

    if ( !dt_find_property(node, "interrupt-affinity", NULL) )
        return min(index, nr_cpu_ids);

    cpu_node = dt_parse_phandle(node, "interrupt-affinity", (int)index);
    reg = cpu_node ? dt_get_property(cpu_node, "reg", NULL) : NULL;
    if ( !reg )
        return nr_cpu_ids;

    for ( cpu = 0; cpu < nr_cpu_ids; cpu++ )
        if ( cpu_logical_map(cpu) ==
             dt_read_number(reg, dt_n_addr_cells(cpu_node)) )
            break;

    return cpu;
}

/* Returns -1 if Xen cannot take it. */
static int __init read_interrupt(const struct dt_device_node *node,
                                 unsigned int index)
{
    struct dt_raw_irq raw;
    int irq = platform_get_irq(node, (int)index);

    if ( irq >= NR_GIC_SGI )
        return irq;

    if ( !dt_device_get_raw_irq(node, index, &raw) &&
         raw.controller != dt_interrupt_controller )
        NOTE_PROBLEM("the interrupt of %s goes to %s, not to the GIC",
                     node->full_name, raw.controller->full_name);
    else
        NOTE_PROBLEM("interrupt %u of %s is not valid", index, node->full_name);

    return -1;
}

static void __init read_interrupts(struct dt_device_node *node)
{
    unsigned int index, cpu;

    for ( index = 0; index < dt_number_of_irq(node); index++ )
    {
        int irq = read_interrupt(node, index);

        if ( irq >= NR_LOCAL_IRQS )
        {
            cpu = spi_owner(node, index);
            if ( cpu < nr_cpu_ids )
                cpu_irq[cpu] = irq;
        }
        else if ( irq >= 0 )
            for ( cpu = 0; cpu < nr_cpu_ids; cpu++ )
                cpu_irq[cpu] = irq;
    }
}

const char *__init vpmu_irq_find(void)
{
    struct dt_device_node *node;
    const struct dt_device_node *best = NULL; /* An enabled one, if any is. */
    unsigned int cpu;

    if ( !acpi_disabled )
        return "the PMU's interrupt is only read from a device tree, not ACPI";

    /* There may be a node for each cluster. */
    dt_for_each_device_node (dt_host, node)
    {
        if ( !is_cpu_pmu(node) )
            continue;

        if ( dt_device_is_available(node) )
            read_interrupts(node);
        if ( !best || !dt_device_is_available(best) )
            best = node;
    }

    if ( !best )
        return "the device tree has no node for the CPU's PMU";

    /* Another cluster's node may have claimed every CPU. */
    node =
        dt_find_compatible_node(NULL, NULL, xen_vpmu_core_binding(vpmu_midr()));
    if ( node && dt_device_is_available(node) )
        read_interrupts(node);

    best = node ?: best;
    if ( !dt_device_is_available(best) )
        NOTE_PROBLEM("%s is disabled in the device tree", best->full_name);

    for_each_online_cpu (cpu)
        if ( !cpu_irq[cpu] )
        {
            NOTE_PROBLEM(
                "the device tree has too few PMU interrupts: none for CPU%u",
                cpu);
            return problem;
        }

    return NULL;
}

/* Keeps the nodes, and so their SPIs, from the hardware domain. */
void __init vpmu_irq_claim_nodes(void)
{
    struct dt_device_node *node;

    dt_for_each_device_node (dt_host, node)
        if ( is_cpu_pmu(node) )
            dt_device_set_used_by(node, DOMID_XEN);
}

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
    if ( work & (VPMU_INTERRUPT_SAMPLE | VPMU_INTERRUPT_ALARM) )
        vpmu_serve_host(work, regs);
    if ( unlikely(work & VPMU_INTERRUPT_STUCK) )
        mask_stuck_interrupt(irq);

    local_irq_restore(flags);
}

void vpmu_timer_interrupt(const struct cpu_user_regs *regs)
{
    unsigned long flags;

    local_irq_save(flags);
    if ( this_cpu(vpmu_cpu) )
        vpmu_serve_host(vpmu_cpu_timer(this_cpu(vpmu_cpu)), regs);
    local_irq_restore(flags);
}

/* Interrupts are masked, so the action cannot come from request_irq(). */
int vpmu_irq_setup_local(void)
{
    struct irqaction *action = &this_cpu(pmu_action);
    unsigned int irq = cpu_irq[smp_processor_id()];

    if ( !irq )
        return -ENODEV;

    *action = (struct irqaction){.handler = pmu_interrupt, .name = "vpmu"};

    /* This also routes an SPI to the calling CPU. */
    return setup_irq(irq, 0, action);
}

void vpmu_irq_release_local(void)
{
    release_irq(cpu_irq[smp_processor_id()], NULL);
}
