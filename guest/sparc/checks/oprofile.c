/* SPDX-License-Identifier: MIT */
/* The accesses of the NMI timer of Linux's OProfile, which treats both Niagaras as the second. */
#include "check.h"
#include "cpu.h"

#define PERIOD 100000UL
#define SAMPLES 30
#define TURNS ((SAMPLES * PERIOD + PERIOD / 2) / SPIN_INSTRUCTIONS)
#define EVENT (PCR_PRIV | N2_TRAP_UPPER | N2_INSTRUCTIONS_UPPER)

struct profile {
  uint64_t samples;
  uint64_t in_loop;
  uint64_t calls;
  uint64_t failed_calls;
  uint64_t last_pic;
};

static struct profile* profile;
static uint64_t running_pcr;
static bool writes_twice;

/* The driver means to fall back on a direct write, but tests the value instead of the status. */
static void set_pcr(uint64_t value) {
  const uint64_t status = fast_call(FAST_NIAGARA2_SETPERF, 0, value).status;
  ++profile->calls;
  profile->failed_calls += status != H_EOK;
  if ((writes_twice ? value : status) != H_EOK) {
    write_pcr(value);
  }
}

static void start_period(void) {
  write_pic(upper_before_overflow(PERIOD));
  set_pcr(running_pcr);
}

static void take_sample(uint64_t pc) {
  set_pcr(PCR_PRIV);
  ++profile->samples;
  profile->in_loop += pc >= (uint64_t)spin && pc < (uint64_t)spin_end;
  start_period();
}

static void run_profiler(uint64_t modes, bool twice, struct profile* result) {
  profile = result;
  running_pcr = EVENT | modes;
  writes_twice = twice;
  on_overflow = take_sample;

  EXPECT(use_version(1), H_EOK);
  set_pcr(PCR_PRIV);
  start_period();
  enter_user_mode();
  spin(TURNS);
  leave_user_mode();
  set_pcr(PCR_PRIV);
  result->last_pic = read_pic();
  EXPECT(use_version(0), H_EOK);

  EXPECT(result->samples, SAMPLES);
  EXPECT(result->in_loop, SAMPLES);
  EXPECT(result->failed_calls, niagara2 ? 0 : result->calls);
}

static void samples(void) {
  static struct profile result;
  run_profiler(PCR_USER | PCR_SUPERVISOR, true, &result);
  report("oprofile.samples", result.in_loop);
  report("oprofile.setperf_calls", result.calls - result.failed_calls);
}

/* In user mode alone, since the second write is itself an instruction of the supervisor's. */
static void two_writes_are_as_one(void) {
  static struct profile once;
  static struct profile twice;
  run_profiler(PCR_USER, false, &once);
  run_profiler(PCR_USER, true, &twice);
  EXPECT(twice.last_pic, once.last_pic);
}

const struct check oprofile_checks[] = {
    {"samples", samples},
    {"two_writes_are_as_one", two_writes_are_as_one},
    {0},
};
