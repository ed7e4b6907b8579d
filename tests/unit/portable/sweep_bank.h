// SPDX-License-Identifier: MIT
#pragma once

#include "../sweep.h"
#include "fake_bank.h"

namespace fake {

// One trial of a sweep, in which the event is an instruction of the guest's kernel. It ends with
// the guest off the CPU.
inline void run_trial(Guest& guest, Trial& trial, const std::function<void()>& operation) {
  Host& host = guest.host;
  const auto step = [&] { trial.step([&] { return host.count(1); }); };
  host.masked = true;
  step();
  host.before_access = step;
  operation();
  host.before_access = [] {};
  step();

  host.masked = false;
  if (host.guest() != nullptr) {
    host.leap(VPMU_STATE_KERNEL, 0);  // Serves what waits.
    host.run(VPMU_STATE_KERNEL, 3);
    host.switch_to(nullptr);
  }
  const Snapshot snapshot = save(guest.state());
  trial.outcome.insert(trial.outcome.end(), snapshot.begin(), snapshot.end());
  trial.outcome.insert(trial.outcome.end(), {guest.line(), vpmu_vcpu_deadline(guest.state()) != 0,
                                             host.overflowed, host.running});
}

// What the port does to a loaded guest, whatever its architecture.
inline constexpr void (*kPortOperations[])(Guest&) = {
    [](Guest& guest) { guest.host.switch_to(nullptr); },
    [](Guest& guest) { guest.host.switch_to(nullptr, /*idle=*/true); },
    [](Guest& guest) { guest.do_work(vpmu_cpu_interrupt(guest.host.cpu(), guest.state())); },
    [](Guest& guest) { guest.do_work(vpmu_vcpu_timer(guest.state())); },
};

}  // namespace fake
