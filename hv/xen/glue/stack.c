/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads Xen's stack and a guest's, from an interrupt, for call chains. */
#include <xen/domain_page.h>
#include <xen/kernel.h>
#include <xen/mm.h>

#include <asm/regs.h>

#include "private.h"

#define VA_UPPER_BIT BIT(55, ULL)

/* The outermost record holds the guest's frame pointer, which is anything. */
static bool read_xen(void *context, uint64_t address, uint64_t *word)
{
    const struct cpu_user_regs *regs = context;
    bool in_stack = address >= (regs->sp & ~(sizeof(*word) - 1)) &&
                    address < (vaddr_t)guest_cpu_user_regs();

    if ( !in_stack &&
         !(IS_ENABLED(CONFIG_ARM_32) && is_kernel_text((vaddr_t)address)) )
        return false;

    *word = *(const uint64_t *)(vaddr_t)address;

    return true;
}

unsigned int vpmu_xen_callers(const struct cpu_user_regs *regs, uint64_t *out,
                              unsigned int room)
{
    unsigned int depth = 0, found;

#ifdef CONFIG_ARM_64
    found =
        vpmu_arm_walk_stack(regs->fp, false, read_xen, (void *)regs, out, room);
#else
    const struct vpmu_arm_frame32 start = {regs->fp, regs->sp, regs->lr};

    found = vpmu_arm_walk_stack32(&start, read_xen, (void *)regs, out, room);
#endif

    while ( depth < found && is_kernel_text((vaddr_t)out[depth]) )
        depth++;

    return depth;
}

/* What a guest's frames can make one sample cost. */
#define MAX_TRANSLATIONS (2 * VPMU_MAX_FRAMES)

struct guest_page {
    vaddr_t address;
    void *mapping; /* Or NULL. */
    const struct page_info *info;
};

struct guest_memory {
    uint64_t half; /* VA_UPPER_BIT of its addresses. */
    unsigned int translations;
    /* The latest first.  AArch32's walk goes between a stack and code. */
    struct guest_page pages[2];
};

static void unmap_guest(struct guest_page *page)
{
    if ( page->mapping )
        UNMAP_DOMAIN_PAGE(page->mapping);
}

static bool is_own(const struct guest_page *page)
{
    return ACCESS_ONCE(page_get_owner(page->info)) == current->domain;
}

/*
 * No lock can be taken here, so this is the hardware's translation or nothing.
 * It holds no reference, since the last may not be dropped in an interrupt.
 * Only the guest's own RAM is read: never a device, or a page that another
 * domain has granted it.
 */
static bool map_guest(struct guest_page *page)
{
    paddr_t maddr;
    mfn_t mfn;

    if ( gvirt_to_maddr(page->address, &maddr, GV2M_READ) )
        return false;

    mfn = maddr_to_mfn(maddr);
    if ( !mfn_valid(mfn) )
        return false;

    page->info = mfn_to_page(mfn);
    if ( is_own(page) )
        page->mapping = map_domain_page(mfn);

    return page->mapping;
}

static bool holds(const struct guest_page *page, uint64_t address)
{
    return page->mapping && page->address == (address & PAGE_MASK);
}

static bool read_guest(void *context, uint64_t address, uint64_t *word)
{
    struct guest_memory *memory = context;
    struct guest_page *page = &memory->pages[0];

    if ( !holds(page, address) )
        SWAP(memory->pages[0], memory->pages[1]);

    if ( !holds(page, address) )
    {
        if ( (address & VA_UPPER_BIT) != memory->half ||
             ++memory->translations > MAX_TRANSLATIONS )
            return false;

        unmap_guest(page);
        page->address = address & PAGE_MASK;
        if ( !map_guest(page) )
            return false;
    }

    *word =
        read_atomic((const uint64_t *)(page->mapping + PAGE_OFFSET(address)));

    /* Another vCPU may have given the page up to a new owner meanwhile. */
    smp_rmb();

    return is_own(page);
}

static unsigned int walk_aarch32(const struct cpu_user_regs *regs,
                                 struct guest_memory *memory, uint64_t *out,
                                 unsigned int room)
{
    bool banked = psr_mode(regs->cpsr, PSR_MODE_SVC);
    const struct vpmu_arm_frame32 start = {
        .fp = regs->cpsr & PSR_THUMB ? regs->r7 : regs->r11,
        .sp = banked ? regs->sp_svc : regs->sp_usr,
        .lr = banked ? regs->lr_svc : regs->lr_usr,
    };

    /* The other modes are those of exception vectors. */
    if ( !banked && !psr_mode(regs->cpsr, PSR_MODE_USR) &&
         !psr_mode(regs->cpsr, PSR_MODE_SYS) )
        return 0;

    return vpmu_arm_walk_stack32(&start, read_guest, memory, out, room);
}

static unsigned int walk(const struct cpu_user_regs *regs,
                         struct guest_memory *memory, uint64_t *out,
                         unsigned int room)
{
#ifdef CONFIG_ARM_64
    if ( !regs_mode_is_32bit(regs) )
    {
        bool kernel = !regs_mode_is_user(regs);

        /* At a kernel's entry and exit, the frame pointer is the user's. */
        memory->half = kernel ? regs->pc & VA_UPPER_BIT : 0;

        /* A kernel's chain goes from its interrupt stack on to the task's. */
        return vpmu_arm_walk_stack(regs->fp, kernel, read_guest, memory, out,
                                   room);
    }
#endif

    return walk_aarch32(regs, memory, out, room);
}

unsigned int vpmu_guest_callers(const struct cpu_user_regs *regs, uint64_t *out,
                                unsigned int room)
{
    struct guest_memory memory = {};
    unsigned int depth = walk(regs, &memory, out, room);

    unmap_guest(&memory.pages[0]);
    unmap_guest(&memory.pages[1]);

    return depth;
}
