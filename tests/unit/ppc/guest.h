// SPDX-License-Identifier: MIT
// A PowerPC guest. It shares no definition with the library.
#pragma once

#include <stdexcept>

#include "fake_bank.h"

namespace fake {

struct Part {
  uint32_t pvr;
  unsigned counters;
};

constexpr Part k750{0x00080301, 4};
constexpr Part k7400{0x000c0209, 4};
constexpr Part k7450{0x80000201, 6};
constexpr Part k970{0x00440101, 8};
constexpr Part kPower8{0x004d0200, 6};
constexpr Part kPower9{0x004e1202, 6};
constexpr Part kE500v1{0x80200020, 4};
constexpr Part kE500mc{0x80230020, 4};

constexpr unsigned kUser = VPMU_STATE_USER;
constexpr unsigned kKernel = VPMU_STATE_KERNEL;

// The 64-bit CPUs' SPRs. The alias for user mode is 16 lower.
constexpr unsigned kSier = 784;
constexpr unsigned kMmcr2 = 785;
constexpr unsigned kMmcra = 786;
constexpr unsigned kPmc1 = 787;
constexpr unsigned kMmcr0 = 795;
constexpr unsigned kSiar = 796;
constexpr unsigned kMmcr1 = 798;

// MMCR0
constexpr uint64_t kFC = 0x80000000;
constexpr uint64_t kFCS = 0x40000000;
constexpr uint64_t kPMAE = 0x04000000;
constexpr uint64_t kFCECE = 0x02000000;
constexpr uint64_t kPMC1CE = 0x8000;
constexpr uint64_t kPMAO = 0x80;
constexpr uint64_t kFC56 = 0x10;

// POWER's MMCR1
constexpr uint64_t kPmc1CountsInstructions = 0x02000000;

class PpcGuest : public Guest {
 public:
  PpcGuest(Host& host, const Part& part) : Guest(host, policy_of(part.counters, part.counters)) {
    if (vpmu_ppc_vcpu_init(state(), &host.bank, part.pvr, &policy()) != VPMU_OK) {
      throw std::invalid_argument("the vCPU was refused");
    }
  }

  // These load the vCPU, and return 0 or why the access was not carried out.
  unsigned try_read(unsigned number, bool user, uint64_t& value) {
    return finish(vpmu_ppc_read(enter(), number, user, &value));
  }
  unsigned try_write(unsigned number, bool user, uint64_t value) {
    return finish(vpmu_ppc_write(enter(), number, user, value));
  }

  // From the kernel.
  uint64_t read(unsigned number) {
    uint64_t value = 0;
    require(try_read(number, false, value));
    return value;
  }
  void write(unsigned number, uint64_t value) { require(try_write(number, false, value)); }

  void take_interrupt() { do_work(vpmu_ppc_interrupt_taken(enter())); }

  vpmu_counter_stats stats(unsigned counter) {
    host.switch_to(nullptr);
    vpmu_counter_stats stats{};
    require(vpmu_vcpu_get_counter_stats(state(), counter, &stats));
    return stats;
  }

 private:
  vpmu_vcpu* enter() {
    if (host.guest() != this) {
      host.switch_to(this);
    }
    return state();
  }

  unsigned finish(unsigned result) {
    do_work(result);
    return result & VPMU_PPC_NOT_DONE;
  }

  static void require(unsigned refusal) {
    if (refusal != 0) {
      throw std::invalid_argument("the access was refused");
    }
  }
};

}  // namespace fake
