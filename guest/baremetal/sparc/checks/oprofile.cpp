// SPDX-License-Identifier: MIT
// The accesses of the NMI timer of Linux's OProfile, which treats both Niagaras as the second.
#include "cpu.h"
#include "harness/check.h"

namespace guest::oprofile_checks {

constexpr uint64_t kPeriod = 100000;
constexpr uint64_t kSamples = 30;
constexpr uint64_t kTurns = (kSamples * kPeriod + kPeriod / 2) / kSpinInstructions;
constexpr uint64_t kEvent = kPcrPriv | kN2TrapUpper | kN2InstructionsUpper;

struct Profile {
  uint64_t samples;
  uint64_t in_loop;
  uint64_t calls;
  uint64_t failed_calls;
  uint64_t last_pic;
};

static Profile* profile;
static uint64_t running_pcr;
static bool writes_twice;

// The driver means to fall back on a direct write, but tests the value instead of the status.
static void set_pcr(uint64_t value) {
  const uint64_t status = fast_call(FAST_NIAGARA2_SETPERF, 0, value).status;
  ++profile->calls;
  profile->failed_calls += status != H_EOK;
  if ((writes_twice ? value : status) != H_EOK) {
    write_pcr(value);
  }
}

static void start_period() {
  write_pic(upper_before_overflow(kPeriod));
  set_pcr(running_pcr);
}

static void take_sample(uint64_t pc) {
  set_pcr(kPcrPriv);
  ++profile->samples;
  profile->in_loop += pc >= (uint64_t)spin && pc < (uint64_t)spin_end;
  start_period();
}

static void run_profiler(uint64_t modes, bool twice, Profile* result) {
  profile = result;
  running_pcr = kEvent | modes;
  writes_twice = twice;
  on_overflow = take_sample;

  expect(use_version(1), H_EOK);
  set_pcr(kPcrPriv);
  start_period();
  enter_user_mode();
  spin(kTurns);
  leave_user_mode();
  set_pcr(kPcrPriv);
  result->last_pic = read_pic();
  expect(use_version(0), H_EOK);

  expect(result->samples, kSamples);
  expect(result->in_loop, kSamples);
  expect(result->failed_calls, niagara2 ? 0 : result->calls);
}

static void samples() {
  static Profile result;
  run_profiler(kPcrUser | kPcrSupervisor, true, &result);
  report("oprofile.samples", result.in_loop);
  report("oprofile.setperf_calls", result.calls - result.failed_calls);
}

// In user mode alone, since the second write is itself an instruction of the supervisor's.
static void two_writes_are_as_one() {
  static Profile once;
  static Profile twice;
  run_profiler(kPcrUser, false, &once);
  run_profiler(kPcrUser, true, &twice);
  expect(twice.last_pic, once.last_pic);
}

constexpr Check kOprofileChecks[] = {{"samples", samples},
                                     {"two_writes_are_as_one", two_writes_are_as_one}};
const Group kOprofile{"oprofile", kOprofileChecks};

}  // namespace guest::oprofile_checks
