/* SPDX-License-Identifier: GPL-2.0-only */
/* Describes where an interrupt found this CPU, for the sampler. */
#include <xen/kernel.h>
#include <xen/mm.h>

#include <asm/regs.h>

#include "private.h"

/* Xen's frames come first, and must leave room for the guest's. */
#define MAX_XEN_FRAMES 32

#define TCR_EL1_A1   BIT(22, UL)
#define VA_UPPER_BIT BIT(55, UL)

static DEFINE_PER_CPU(uint64_t[VPMU_MAX_FRAMES], addresses);

/* The outermost record holds the guest's frame pointer, which is anything. */
static bool read_xen_stack(void *context, uint64_t address, uint64_t *word)
{
    const struct cpu_user_regs *regs = context;

    if ( address < regs->sp || address >= (vaddr_t)guest_cpu_user_regs() )
        return false;

    *word = *(const uint64_t *)address;

    return true;
}

static unsigned int xen_frames(const struct cpu_user_regs *regs, uint64_t *out)
{
    unsigned int depth = 1, found = 1;

    out[0] = regs->pc;
    if ( IS_ENABLED(CONFIG_FRAME_POINTER) && vpmu_sampling.call_chains )
        found += vpmu_arm_walk_stack(regs->fp, false, read_xen_stack,
                                     (void *)regs, out + 1, MAX_XEN_FRAMES - 1);

    while ( depth < found && is_kernel_text(out[depth]) )
        depth++;

    return depth;
}

struct guest_stack {
    vaddr_t half;        /* VA_UPPER_BIT of its addresses. */
    vaddr_t page;        /* The last that was translated, */
    const void *mapping; /* or NULL. */
};

/*
 * No lock can be taken here, so this is the hardware's translation or nothing,
 * and holds no reference.  If the guest frees the page at this moment, a word
 * of it is still read safely through the direct map.  Only the guest's own RAM
 * is read: never a device, or a page that another domain has granted it.
 */
static bool read_guest_stack(void *context, uint64_t address, uint64_t *word)
{
    struct guest_stack *stack = context;

    if ( !stack->mapping || (address & PAGE_MASK) != stack->page )
    {
        paddr_t maddr;
        mfn_t mfn;

        stack->page = address & PAGE_MASK;
        stack->mapping = NULL;
        if ( (address & VA_UPPER_BIT) != stack->half ||
             gvirt_to_maddr(stack->page, &maddr, GV2M_READ) )
            return false;

        mfn = maddr_to_mfn(maddr);
        if ( !mfn_valid(mfn) ||
             page_get_owner(mfn_to_page(mfn)) != current->domain )
            return false;

        stack->mapping = maddr_to_virt(maddr);
    }

    *word =
        read_atomic((const uint64_t *)(stack->mapping + PAGE_OFFSET(address)));

    return true;
}

static void describe_guest(const struct vcpu *v, struct vpmu_sample *sample,
                           uint64_t *out, unsigned int room)
{
    const struct cpu_user_regs *regs = guest_cpu_user_regs();
    bool user = regs_mode_is_user(regs);
    /* At a kernel's entry and exit, the frame pointer is still the user's. */
    struct guest_stack stack = {.half = user ? 0 : regs->pc & VA_UPPER_BIT};
    unsigned int depth = 1;

    sample->uuid = v->domain->handle;
    sample->serial = v->domain->arch.watch->serial;
    sample->id = v->domain->domain_id;
    sample->vcpu = v->vcpu_id;
    if ( is_64bit_domain(v->domain) )
        sample->asid =
            (READ_SYSREG(TCR_EL1) & TCR_EL1_A1 ? READ_SYSREG64(TTBR1_EL1)
                                               : READ_SYSREG64(TTBR0_EL1)) >>
            48;

    out[0] = regs->pc;
    /* A kernel's chain goes from its interrupt stack on to the task's. */
    if ( vpmu_sampling.call_chains && !regs_mode_is_32bit(regs) )
        depth += vpmu_arm_walk_stack(regs->fp, !user, read_guest_stack, &stack,
                                     out + 1, room - 1);

    sample->frames[user ? VPMU_MODE_USER : VPMU_MODE_KERNEL] = depth;
}

static void take_sample(const struct cpu_user_regs *regs)
{
    uint64_t *out = this_cpu(addresses);
    struct vpmu_sample sample = {.addresses = out};
    unsigned int depth = hyp_mode(regs) ? xen_frames(regs, out) : 0;

    sample.frames[VPMU_MODE_HYPERVISOR] = depth;
    if ( !is_idle_vcpu(current) )
        describe_guest(current, &sample, out + depth, VPMU_MAX_FRAMES - depth);

    vpmu_sampler_record(this_cpu(vpmu_cpu), &sample);
}

void vpmu_serve_host(unsigned int found, const struct cpu_user_regs *regs)
{
    if ( found & VPMU_INTERRUPT_SAMPLE )
        take_sample(regs);

    if ( found & VPMU_INTERRUPT_ALARM )
        vpmu_watch_again();
}
