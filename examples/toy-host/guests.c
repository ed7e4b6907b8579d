/* SPDX-License-Identifier: MIT */
/* Two guests take turns on one CPU.  One counts its instructions, and the other samples its own. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "host.h"

enum { SPR_PMC1 = 787, SPR_MMCR0 = 795, SPR_SIAR = 796, SPR_MMCR1 = 798, SPR_NONE = 1023 };

#define MMCR0_PMAE 0x04000000
#define MMCR0_PMC1CE 0x00008000
#define MMCR1_PMC1_INSTRUCTIONS 0x02000000
#define PMC_OVERFLOW 0x80000000

enum { TURNS = 10, COUNTER_TURN = 7000, SAMPLER_TURN = 11000, PERIOD = 25000 };
enum { COUNTER_START = 0x10000000, SAMPLER_START = 0x20000000 };

static unsigned samples;
static uint64_t sampled_address;

static void start_period(void) {
  host_trap_write(SPR_PMC1, PMC_OVERFLOW - PERIOD);
  host_trap_write(SPR_MMCR0, MMCR0_PMAE | MMCR0_PMC1CE); /* This also lowers the line. */
}

static void take_sample(void) {
  samples++;
  sampled_address = host_trap_read(SPR_SIAR);
  start_period();
}

static bool expect(const char* what, uint64_t got, uint64_t wanted) {
  printf("%-45s %6" PRIu64 "\n", what, got);
  if (got != wanted) {
    fprintf(stderr, "toy-host: %s should be %" PRIu64 "\n", what, wanted);
  }
  return got == wanted;
}

int main(void) {
  struct vcpu counter = {.pc = COUNTER_START, .handler = abort};
  struct vcpu sampler = {.pc = SAMPLER_START, .handler = take_sample};

  host_start();
  host_create(&counter);
  host_create(&sampler);

  host_switch_to(&counter);
  host_trap_write(SPR_MMCR1, MMCR1_PMC1_INSTRUCTIONS);
  host_trap_write(SPR_MMCR0, 0);
  host_trap_write(SPR_NONE, 0);

  host_switch_to(&sampler);
  host_trap_write(SPR_MMCR1, MMCR1_PMC1_INSTRUCTIONS);
  start_period();

  for (int turn = 0; turn < TURNS; turn++) {
    host_switch_to(&sampler);
    host_run(SAMPLER_TURN);
    host_switch_to(&counter);
    host_run(COUNTER_TURN);
  }

  const uint64_t counted = (uint64_t)TURNS * COUNTER_TURN;
  const uint64_t periods = (uint64_t)TURNS * SAMPLER_TURN / PERIOD;
  bool right = expect("the first guest's instructions", host_trap_read(SPR_PMC1), counted);
  right &= expect("the first guest's refused accesses", counter.illegal, 1);
  right &= expect("the second guest's samples", samples, periods);
  right &= expect("its instructions before the last of them", (sampled_address - SAMPLER_START) / 4,
                  periods * PERIOD);

  host_destroy(&sampler);
  host_destroy(&counter);
  host_stop();
  return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
