/* SPDX-License-Identifier: GPL-2.0-only */
/* The virtual PMU's hooks into the rest of Xen. */
#ifndef __ASM_ARM_VPMU_H__
#define __ASM_ARM_VPMU_H__

#include <xen/sched.h>

#include <asm/hsr.h>

struct dt_device_node;

#ifdef CONFIG_VPMU

#define domain_has_vpmu(d) ((d)->arch.vpmu != NULL)

/* For the device tree of a domain that has a PMU: XEN_ARM_VPMU_*, and MIDR. */
unsigned int vpmu_model(const struct domain *d);
uint32_t vpmu_midr(void);

/* A domain gets its PMU, if any, before its first vCPU is created. */
int vpmu_domain_create(struct domain *d,
                       const struct xen_domctl_createdomain *config);
void vpmu_dom0_create(struct domain *d);
void vpmu_domU_create(struct domain *d, const struct dt_device_node *node);
void vpmu_domain_destroy(struct domain *d);

int vpmu_vcpu_create(struct vcpu *v);
void vpmu_vcpu_destroy(struct vcpu *v);

/* @v is either current or paused. */
void vpmu_vcpu_power_off(struct vcpu *v);

/* What follows every domain on and off its CPUs, apart from breakpoints. */
extern unsigned long vpmu_watches;

/* Each on the CPU concerned, with interrupts masked. */
void vpmu_load(struct vcpu *v);
void vpmu_unload(struct vcpu *v);
void vpmu_watch_begin(struct vcpu *v);
void vpmu_watch_end(struct vcpu *v);

static inline void vpmu_ctxt_switch_from(struct vcpu *v)
{
    if ( unlikely(v->arch.vpmu_watched) )
        vpmu_watch_end(v);

    if ( v->arch.vpmu_awake )
        vpmu_unload(v);
}

static inline void vpmu_ctxt_switch_to(struct vcpu *v)
{
    if ( v->arch.vpmu_awake )
        vpmu_load(v);

    if ( unlikely(vpmu_watches | v->domain->arch.may_break) )
        vpmu_watch_begin(v);
}

/* The EL1 physical timer has fired, and has been turned off. */
void vpmu_timer_interrupt(const struct cpu_user_regs *regs);

/* The guest has EOIed with the line high.  Returns whether it still is. */
bool vpmu_resample(struct vcpu *v);

/* Each returns true if it has dealt with the trap, including the PC. */
bool vpmu_emulate_sysreg(struct cpu_user_regs *regs, union hsr hsr);
bool vpmu_emulate_cp15_32(struct cpu_user_regs *regs, union hsr hsr);
bool vpmu_emulate_cp15_64(struct cpu_user_regs *regs, union hsr hsr);
#ifdef CONFIG_ARM_64
/* A debug feature register for current, from what other guests are shown. */
uint64_t vpmu_id_register(union hsr hsr, uint64_t value);

bool vpmu_debug_exception(struct cpu_user_regs *regs, union hsr hsr);
#else
#define vpmu_debug_exception(regs, hsr) false
#endif

#else /* !CONFIG_VPMU */

#define domain_has_vpmu(d) ((void)(d), false)
#define vpmu_model(d)      0
#define vpmu_midr()        0

static inline int
vpmu_domain_create(struct domain *d,
                   const struct xen_domctl_createdomain *config)
{
    return 0;
}

static inline void vpmu_dom0_create(struct domain *d) {}
static inline void vpmu_domU_create(struct domain *d,
                                    const struct dt_device_node *node)
{
}
static inline void vpmu_domain_destroy(struct domain *d) {}

static inline int vpmu_vcpu_create(struct vcpu *v)
{
    return 0;
}

static inline void vpmu_vcpu_destroy(struct vcpu *v) {}
static inline void vpmu_vcpu_power_off(struct vcpu *v) {}
static inline void vpmu_ctxt_switch_from(struct vcpu *v) {}
static inline void vpmu_ctxt_switch_to(struct vcpu *v) {}
static inline void vpmu_timer_interrupt(const struct cpu_user_regs *regs) {}

#define vpmu_id_register(hsr, value)    (value)
#define vpmu_resample(v)                false
#define vpmu_emulate_sysreg(regs, hsr)  false
#define vpmu_emulate_cp15_32(regs, hsr) false
#define vpmu_emulate_cp15_64(regs, hsr) false
#define vpmu_debug_exception(regs, hsr) false

#endif /* CONFIG_VPMU */

#endif /* __ASM_ARM_VPMU_H__ */
