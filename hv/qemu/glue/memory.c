/*
 * Reads a guest's stack and code, which may point anywhere.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "exec/memory.h"
#include "exec/target_page.h"
#include "private.h"

const uint8_t *vpmu_physical_ram(CPUState *cs, hwaddr physical)
{
    hwaddr length = qemu_target_page_size();
    hwaddr offset;
    MemoryRegion *region;

    if (physical == (hwaddr)-1) {
        return NULL;
    }
    region = address_space_translate(cs->as, physical, &offset, &length, false,
                                     MEMTXATTRS_UNSPECIFIED);
    if (!memory_region_is_ram(region) || memory_region_is_ram_device(region) ||
        length < qemu_target_page_size()) {
        return NULL;
    }
    return (const uint8_t *)memory_region_get_ram_ptr(region) + offset;
}

const void *vpmu_guest_ram(VpmuMemory *memory, vaddr address)
{
    vaddr offset = address % qemu_target_page_size();
    vaddr page = address - offset;
    const uint8_t *host;

    for (unsigned i = 0; i < ARRAY_SIZE(memory->recent); i++) {
        if (memory->recent[i].host && memory->recent[i].page == page) {
            memory->next = !i;
            return memory->recent[i].host + offset;
        }
    }
    host =
        vpmu_physical_ram(memory->cs, vpmu_target_translate(memory->cs, page));
    memory->recent[memory->next].page = page;
    memory->recent[memory->next].host = host;
    memory->next = !memory->next;
    return host ? host + offset : NULL;
}
