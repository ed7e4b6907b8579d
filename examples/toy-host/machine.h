/* SPDX-License-Identifier: MIT */
/* The toy's hardware: one CPU, with counters, that executes an instruction a nanosecond. */
#ifndef MACHINE_H
#define MACHINE_H

#include <vpmu/port.h>

#define MACHINE_HZ 1000000000
#define MACHINE_SLOTS 8

struct machine {
  uint64_t now;
  uint64_t timer; /* It interrupts from this time on, unless that is 0. */
  uint64_t pc;
  uint32_t config[MACHINE_SLOTS];
  uint32_t value[MACHINE_SLOTS];
  uint32_t running;
  uint32_t overflowed; /* It interrupts while any of these is set. */
};

extern struct machine machine;

/* Executes one instruction of a guest's kernel. */
void machine_step(void);

#endif
