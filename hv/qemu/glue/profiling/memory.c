/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads a guest's stack and code, which may point anywhere. */
#include "qemu/osdep.h"
#include "exec/memory.h"
#include "exec/target_page.h"
#include "profiling.h"

const uint8_t *vpmu_physical_ram(void *cpu, hwaddr physical)
{
    CPUState *cs = cpu;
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

bool vpmu_read_word(void *context, uint64_t address, uint64_t *word)
{
    VpmuMemory *memory = context;
    vaddr offset = address % qemu_target_page_size();
    vaddr page = address - offset;
    unsigned i = page / qemu_target_page_size() % ARRAY_SIZE(memory->pages);
    const uint8_t *ram = memory->ram[i];

    if (!ram || memory->pages[i] != page) {
        ram =
            vpmu_physical_ram(memory->cs, memory->translate(memory->cs, page));
        memory->pages[i] = page;
        memory->ram[i] = ram;
    }
    if (ram) {
        *word = (uint32_t)(memory->little_endian ? ldl_le_p
                                                 : ldl_be_p)(ram + offset);
    }
    return ram;
}
