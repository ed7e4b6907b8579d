/* SPDX-License-Identifier: GPL-2.0-only */
/* The host's PMU, as cpus.c has found it, and what the library asks of Xen. */
#include "host.h"

struct vpmu_arm_service __read_mostly vpmu_service;
const char *__read_mostly vpmu_absence;
bool __read_mostly vpmu_ignores_absent;
DEFINE_PER_CPU_READ_MOSTLY(struct vpmu_cpu *, vpmu_cpu);

uint32_t vpmu_midr(void)
{
    return vpmu_host->core.midr;
}

#ifdef CONFIG_DEBUG
void noreturn vpmu_port_assertion_failed(const char *call, const char *problem)
{
    printk("Assertion failed in %s: %s\n", call, problem);
    BUG();
}
#endif
