// SPDX-License-Identifier: MIT
// A SPARC guest. It shares no definition with the library.
#pragma once

#include <stdexcept>

#include "fake_bank.h"

namespace fake {

struct Part {
  uint64_t version;
  uint64_t implemented;  // The bits of PCR that keep what is written.
  uint64_t upper;        // In PCR: the upper half counts instructions, and interrupts.
  uint64_t lower;        // The same for the lower half.
  uint64_t upper_flag;
  uint64_t lower_flag;
};

constexpr Part kUltra3{0x003e001434000507, 0x1fbf7, 1 << 11, 1 << 4, 0, 0};
constexpr Part kNiagara1{0x003e002302000607, 0x377, 0, 0, 1 << 9, 1 << 8};
constexpr Part kNiagara2{0x003e002402000607, 0xfffffff7,        0x2ff << 19 | 0x20,
                         0x2ff << 6 | 0x10,  uint64_t{1} << 31, 1 << 18};

constexpr unsigned kUser = VPMU_STATE_USER;
constexpr unsigned kKernel = VPMU_STATE_KERNEL;
constexpr unsigned kHypervisor = VPMU_STATE_HYPERVISOR;

constexpr unsigned kPcr = 16;
constexpr unsigned kPic = 17;

constexpr uint64_t kPriv = 1;
constexpr uint64_t kTraceSupervisor = 2;
constexpr uint64_t kTraceUser = 4;
constexpr uint64_t kTraceHypervisor = 8;

constexpr uint64_t pic(int64_t upper, int64_t lower) {
  return static_cast<uint64_t>(upper) << 32 | static_cast<uint32_t>(lower);
}

class SparcGuest : public Guest {
 public:
  SparcGuest(Host& host, const Part& part, const vpmu_policy& policy = policy_of(2, 2))
      : Guest(host, policy) {
    if (vpmu_sparc_vcpu_init(state(), &host.bank, part.version, &this->policy()) != VPMU_OK) {
      throw std::invalid_argument("the vCPU was refused");
    }
  }

  // These load the vCPU, and return 0 or why the access was not carried out.
  unsigned try_read(unsigned number, bool user, uint64_t& value) {
    return finish(vpmu_sparc_read(enter(), number, user, &value));
  }
  unsigned try_write(unsigned number, bool user, uint64_t value) {
    return finish(vpmu_sparc_write(enter(), number, user, value));
  }
  unsigned try_call(vpmu_sun4v_guest& shared, unsigned trap, std::array<uint64_t, 6>& outs) {
    return finish(vpmu_sun4v_call(enter(), &shared, trap, outs.data()));
  }

  // From the kernel.
  uint64_t read(unsigned number) {
    uint64_t value = 0;
    require(try_read(number, false, value));
    return value;
  }
  void write(unsigned number, uint64_t value) { require(try_write(number, false, value)); }

  void start(uint64_t pcr, uint64_t counts) {
    write(kPic, counts);
    write(kPcr, pcr);
  }

  // Whether the port had an interrupt to post in SOFTINT.
  bool post_interrupt() {
    enter();
    const bool raised = line();
    do_work(vpmu_sparc_interrupt_posted(state()));
    return raised;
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
    return result & VPMU_SPARC_NOT_DONE;
  }

  static void require(unsigned refusal) {
    if (refusal != 0) {
      throw std::invalid_argument("the access was refused");
    }
  }
};

}  // namespace fake
