// SPDX-License-Identifier: MIT
// The portable bank, as fake_bank.cpp supplies it.
#pragma once

#include "vpmu/vpmu.h"

uint64_t vpmu_port_now();
void vpmu_port_set_timer(uint64_t deadline);
void vpmu_port_slot_configure(unsigned slot, uint32_t config);
void vpmu_port_slot_write(unsigned slot, uint32_t value);
uint32_t vpmu_port_slot_read(unsigned slot);
void vpmu_port_slots_start(uint32_t slots);
void vpmu_port_slots_stop(uint32_t slots);
uint32_t vpmu_port_slots_overflowed();
void vpmu_port_slots_acknowledge(uint32_t slots);
uint64_t vpmu_port_guest_pc();
unsigned vpmu_port_guest_state();
