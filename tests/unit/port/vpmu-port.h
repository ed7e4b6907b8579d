// SPDX-License-Identifier: MIT
// The unit tests' port, which fake_pmu.cpp implements.
#pragma once

#include <vpmu/vpmu.h>

uint64_t vpmu_port_now();
void vpmu_port_set_timer(uint64_t deadline);
uint64_t vpmu_port_read(vpmu_arm_register reg);
void vpmu_port_write(vpmu_arm_register reg, uint64_t value);
void vpmu_port_barrier();
