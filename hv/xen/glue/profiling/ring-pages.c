/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The memory of the sampler's rings, which the control domain maps.
 *
 * A page has one reference for its allocation, and one for each mapping.  Only
 * this file drops the last, so no other CPU's put_page() can race with a free.
 */
#include <xen/mm.h>

#include "private.h"

#define REFERENCES (PGC_allocated | PGC_count_mask)
#define UNMAPPED   (PGC_allocated | 1)

void *vpmu_share_pages(unsigned int order, bool writable)
{
    void *pages = alloc_xenheap_pages(order, 0);
    unsigned int i;

    for ( i = 0; pages && i < (1U << order); i++ )
    {
        clear_page(pages + i * PAGE_SIZE);
        share_xen_page_with_privileged_guests(virt_to_page(pages) + i,
                                              writable ? SHARE_rw : SHARE_ro);
    }

    return pages;
}

/* Returns false, and changes nothing, unless its references are @from. */
static bool swap_references(struct page_info *page, unsigned long from,
                            unsigned long to)
{
    unsigned long old, seen = ACCESS_ONCE(page->count_info);

    do
    {
        old = seen;
        if ( (old & REFERENCES) != from )
            return false;
        seen = cmpxchg(&page->count_info, old, (old & ~REFERENCES) | to);
    } while ( seen != old );

    return true;
}

void *vpmu_unshare_pages(void *pages, unsigned int order)
{
    struct page_info *page;
    unsigned int i;

    if ( !pages )
        return NULL;

    /* get_page() refuses a page with no reference, so none is mapped anew. */
    page = virt_to_page(pages);
    for ( i = 0; i < (1U << order); i++ )
        if ( !swap_references(&page[i], UNMAPPED, 0) )
        {
            while ( i-- )
                swap_references(&page[i], 0, UNMAPPED);
            return pages;
        }

    /*
     * For Xen's heap, the first call only takes the pages off DOMID_XEN's list.
     * They keep their owner, which gets them a TLB flush before their next use.
     */
    free_domheap_pages(page, order);
    free_xenheap_pages(pages, order);

    return NULL;
}
