// SPDX-License-Identifier: MIT
#include "platform/psci.h"

#include "arch.h"

namespace guest::psci {
namespace {

constexpr uint32_t kNativeWidth = sizeof(uintptr_t) == 8 ? 0x4000'0000 : 0;
constexpr uint32_t kVersion = 0x8400'0000;
constexpr uint32_t kCpuOff = 0x8400'0002;
constexpr uint32_t kCpuOn = 0x8400'0003 | kNativeWidth;
constexpr uint32_t kAffinityInfo = 0x8400'0004 | kNativeWidth;
constexpr uint32_t kSystemOff = 0x8400'0008;

constexpr uintptr_t kSecondCpu = 1;
constexpr long kIsOff = 1;

arch::Conduit conduit;
void (*volatile pending_work)();

long call(uint32_t function, uintptr_t a = 0, uintptr_t b = 0, uintptr_t c = 0) {
  return arch::firmware_call(conduit, function, a, b, c);
}

void second_cpu_main() {
  pending_work();
  pending_work = nullptr;
  call(kCpuOff);
}

}  // namespace

void init(const DeviceTree& tree) {
  const bool is_smc = tree.compatible({"arm,psci-0.2"}).text("method") == "smc";
  conduit = is_smc ? arch::Conduit::kSmc : arch::Conduit::kHvc;
}

long version() { return call(kVersion); }

void system_off() {
  for (;;) {
    call(kSystemOff);
  }
}

bool run_on_second_cpu(void (*work)(), void (*meanwhile)()) {
  pending_work = work;
  if (call(kCpuOn, kSecondCpu, reinterpret_cast<uintptr_t>(arch::secondary_entry),
           reinterpret_cast<uintptr_t>(second_cpu_main)) != 0) {
    return false;
  }
  if (meanwhile != nullptr) {
    meanwhile();
  }
  // Asleep, so that the two can share a physical CPU.
  while (pending_work != nullptr || call(kAffinityInfo, kSecondCpu) != kIsOff) {
    arch::sleep(arch::ticks_per_second() / 1000);
    arch::unmask_interrupts();
    arch::mask_interrupts();
  }
  return true;
}

}  // namespace guest::psci
