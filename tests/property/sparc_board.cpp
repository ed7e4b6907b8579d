// SPDX-License-Identifier: MIT
#include "bank_board.h"
#include "journal.h"
#include "reference/sparc.h"

namespace property {
namespace {

using reference::Sparc;

// The kind is the Sparc::Chip, and all vCPUs of one kind belong to one guest.
constexpr uint64_t kVersions[] = {0x003e001434000507, 0x003e002302000607, 0x003e002402000607};

class SparcBoard final : public BankBoard {
 public:
  explicit SparcBoard(Random& random) : BankBoard(random, random.pick({2U, 3U, 6U, 13U}), 0) {
    for (unsigned kind = 0; kind < guests_.size(); ++kind) {
      guests_[kind].has_counters = domains_[kind].has_counters = !random.one_in(8);
    }
  }

  unsigned random_kind() override { return random_.below(std::size(kVersions)); }
  unsigned counters(unsigned) const override { return 2; }

  void create(Twins& vcpu, const vpmu_policy& policy) override {
    require(vpmu_sparc_vcpu_init(vcpu.library, &bank_, kVersions[vcpu.kind], &policy) == VPMU_OK,
            "the vCPU was refused");
    vcpu.reference = std::make_unique<Sparc>(Sparc::Chip(vcpu.kind), domains_.at(vcpu.kind));
  }

  Event random_event(unsigned) override {
    return {random_.one_in(6) ? Level::kHypervisor : random_.pick({Level::kUser, Level::kKernel})};
  }

  Access random_access(const Twins& vcpu) override {
    if (random_.one_in(5)) {
      return random_call(vcpu.kind);
    }
    Access access{Sparc::kRegister, Sparc::kPic, random_.one_in(2), random_.one_in(6)};
    if (random_.one_in(3)) {
      access.number = random_.one_in(16) ? random_.below(32) : Sparc::kPcr;
      access.operands[0] = random_pcr(vcpu.kind);
    } else {
      const uint64_t upper = random_.count();
      access.operands[0] = upper << 32 | (random_.count() & UINT32_MAX);
    }
    return access;
  }

  // The Niagaras have only instructions, and the first of them on one half.
  std::vector<Access> count_cycles(const Twins& vcpu) override {
    const uint64_t selectors = vcpu.kind == Sparc::kNiagara2 ? 0x2ff << 19 | 0x2ff << 6 : 0;
    return {{Sparc::kRegister, Sparc::kPcr, true, false, {selectors | 2}}};
  }

  unsigned access(Twins& vcpu, Access& access) override {
    uint64_t* operands = access.operands.data();
    if (access.form == Sparc::kCall) {
      return vpmu_sun4v_call(vcpu.library, &guests_.at(vcpu.kind), access.number, operands);
    }
    return access.write ? vpmu_sparc_write(vcpu.library, access.number, access.user, *operands)
                        : vpmu_sparc_read(vcpu.library, access.number, access.user, operands);
  }

  unsigned take_interrupt(Twins& vcpu) override {
    return vpmu_sparc_interrupt_posted(vcpu.library);
  }

 private:
  uint64_t random_pcr(unsigned kind) {
    uint64_t pcr = random_.bits();
    for (unsigned half = 0; half < 2 && !random_.one_in(8); ++half) {
      if (kind == Sparc::kUltra3) {
        pcr &= ~(uint64_t{0x3e} << (4 + 7 * half));
      } else if (kind == Sparc::kNiagara2) {
        pcr &= ~(uint64_t{0xd00} << (6 + 13 * half));
        pcr |= uint64_t{0x2fd} << (6 + 13 * half);
      }
    }
    return pcr;
  }

  // Most often `usual`, and else a number near it or one that differs only in a high bit.
  uint64_t near(uint64_t usual) {
    return random_.one_in(6)
               ? random_.pick({usual + random_.below(12), usual | random_.bits() << 8})
               : usual;
  }

  Access random_call(unsigned kind) {
    const bool second = (kind == Sparc::kNiagara2) != random_.one_in(8);
    Access call{Sparc::kCall};
    for (uint64_t& operand : call.operands) {
      operand = random_.bits();
    }
    if (random_.one_in(3)) {
      call.number = 0xff;
      call.operands[0] = near(second ? 0x202 : 0x200);
      call.operands[1] = near(random_.one_in(4) ? 0 : 1);
      call.operands[5] = near(random_.pick({0, 3}));
    } else {
      call.number = 0x80;
      call.operands[0] = near(0);
      call.operands[1] = random_pcr(kind);
      call.operands[5] = near((second ? 0x104 : 0x100) + random_.below(2));
    }
    if (random_.one_in(16)) {
      call.number = random_.pick({0x80, 0x83, 0xff});
    }
    return call;
  }

  std::array<vpmu_sun4v_guest, std::size(kVersions)> guests_{};
  std::array<Sparc::Domain, std::size(kVersions)> domains_;
};

}  // namespace

std::unique_ptr<Board> make_board(Random& random) { return std::make_unique<SparcBoard>(random); }

}  // namespace property
