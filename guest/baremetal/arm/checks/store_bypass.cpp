// SPDX-License-Identifier: MIT
// A hypervisor has the firmware disable speculative store bypass while it serves the PMU, whatever
// the guest has chosen for itself. These need the strict emulator's option `firmware-workarounds`.
#include "check.h"
#include "pmu.h"

namespace guest::store_bypass_checks {
namespace {

constexpr uint32_t kArchWorkaround2 = 0x8000'7fff;

// Bit 0 is set while the mitigation is on. The others count the calls of the workaround.
uint64_t firmware_state() { return arch::probe(Level::kKernel, {3, {13, 15, 3}, true}).value; }

template <typename Action>
uint64_t calls_during(Action action) {
  const uint64_t before = firmware_state();
  action();
  const uint64_t after = firmware_state();
  expect(after % 2, before % 2);
  return after / 2 - before / 2;
}

// The guest's choice stays for the later checks.
template <bool Mitigated>
void choose() {
  arch::firmware_call(arch::Conduit::kHvc, kArchWorkaround2, Mitigated, 0, 0);
  expect(firmware_state() % 2, Mitigated);

  // On and off again; and once more if the hypervisor's own timer falls in between.
  const auto expect_one_entry = [](uint64_t calls) {
    expect_between(calls, Mitigated ? 0 : 2, Mitigated ? 0 : 4);
  };
  write(kPmuserenr, userenr::kAll);
  for (const Level level : {Level::kKernel, Level::kUser, Level::kUser32}) {
    set_case(static_cast<uint64_t>(level));
    expect_one_entry(calls_during([level] { pmu::try_read(level, kPmccntr); }));
  }

  write(kPmcntenset, kCycleBit);
  write(kPmcr, pmcr::kEnable);
  write(kPmccntr, UINT32_MAX - 5000);
  expect_one_entry(calls_during([] { arch::spin(0, 0); }));
  expect(read(kPmovsset), kCycleBit);

  const uint64_t start = arch::now();
  arch::read<kPmccntr>();
  report("read_instructions", arch::now() - start);
}

constexpr Check kChecks[] = {{"mitigated", choose<true>}, {"unmitigated", choose<false>}};

}  // namespace

const Group kStoreBypass{"store_bypass", kChecks};

}  // namespace guest::store_bypass_checks
