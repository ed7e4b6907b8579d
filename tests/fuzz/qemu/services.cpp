// SPDX-License-Identifier: MIT
// The functions of shim.h. Each requires what QEMU's own would assert.
#include <algorithm>
#include <cstdarg>

#include "qemu/machine.h"

using fuzz::Qemu;
using fuzz::require;

QemuUuid qemu_uuid;
Error* error_abort;
CPUState* current_cpu;
void (*bottom_half)(void*);

// An error is its message.
void error_setg(Error** errp, const char* format, ...) {
  require(errp != &error_abort, "what cannot fail does not");
  if (errp != nullptr) {
    require(*errp == nullptr, "an error is set once");
    va_list arguments;
    va_start(arguments, format);
    *errp = reinterpret_cast<Error*>(g_strdup_vprintf(format, arguments));
    va_end(arguments);
  }
}

void vmstate_register(void* /*device*/, int /*instance*/, const VMStateDescription* section,
                      void* opaque) {
  Qemu::the->assignment_section = section;
  Qemu::the->assignment_in_transit = opaque;
}

int64_t icount_get_raw() { return Qemu::the->instructions; }
int64_t qemu_clock_get_ns(QEMUClockType /*clock*/) { return Qemu::the->real_ns; }

QEMUTimer* timer_new_ns(QEMUClockType /*clock*/, void (*callback)(void*), void* opaque) {
  return &Qemu::the->timers.emplace_back(QEMUTimer{callback, opaque, -1});
}

CPUState* qemu_get_cpu(int index) {
  return index < std::ssize(Qemu::the->cpus) ? &Qemu::the->cpus.at(index) : nullptr;
}

void qemu_clock_enable(QEMUClockType /*clock*/, bool enabled) {
  require(std::exchange(Qemu::the->paused, !enabled) == enabled,
          "pauses neither nest nor end twice");
}

void wait_for_vcpus() {
  for (CPUState& cs : Qemu::the->cpus) {
    cs.stopped |= std::exchange(cs.stop, false);
  }
}

void resume_all_vcpus() {
  qemu_clock_enable(QEMU_CLOCK_VIRTUAL, true);
  for (CPUState& cs : Qemu::the->cpus) {
    cs.stop = cs.stopped = false;
  }
}

void icount_prepare_for_run(CPUState* cs, int64_t budget) {
  require(budget >= 0, "a vCPU keeps to its budget");
  cs->icount_budget = budget;
  cs->neg.icount_decr.u16.low = std::min<int64_t>(budget, UINT16_MAX);
  cs->icount_extra = budget - cs->neg.icount_decr.u16.low;
}
