// SPDX-License-Identifier: MIT
#pragma once

#include <algorithm>
#include <vector>

#include "random.h"
#include "reference/arm.h"

namespace property {

// What an Arm guest does: anything at all, but most often what keeps its counters busy.
class ArmGuest {
 public:
  using Arm = reference::Arm;
  using Access = reference::Access;
  using Level = reference::Level;

  // The fake PMU has no divider, so a guest that may reach it does not ask for one.
  ArmGuest(Random& random, const Arm::Core& core, bool may_divide)
      : random_(random), core_(core), may_divide_(may_divide) {}

  bool may_divide() const { return may_divide_ && core_.aarch32; }

  uint16_t selectable_event() {
    return random_.one_in(3) ? random_.pick({Arm::kSoftwareIncrement, Arm::kChain})
                             : hardware_event();
  }

  reference::Event event() {
    const Level level = random_.one_in(6) ? random_.pick({Level::kHypervisor, Level::kFirmware})
                                          : random_.pick({Level::kUser, Level::kKernel});
    return {level, hardware_event(), random_.one_in(2)};
  }

  Access access(unsigned counters, bool direct) {
    Access access;
    const bool aarch32 = core_.version == Arm::kV2 || (core_.aarch32 && random_.one_in(4));
    access.form = aarch32 && !direct ? Arm::kMrc : Arm::kMrs;
    access.user = random_.one_in(8);
    access.write = !random_.one_in(3);
    choose_register(access, counters);
    if (random_.one_in(16)) {
      access.operands[0] = random_.bits();
    }
    if (access.form == Arm::kMrc) {
      access.number &= 0xfff;
    }
    if (random_.one_in(32)) {  // A neighbouring encoding.
      access.number ^= 1U << random_.below(15) & 0x7ff7;
    }
    if (access.form == Arm::kMrc && random_.one_in(24)) {
      access.form = Arm::kMrrc;
      access.number = random_.one_in(8) ? random_.bits() & 0x70f0 : 0x0090;
    }
    if (!may_divide_ && (access.number & 0xfff) == (Arm::kPmcr & 0xfff)) {
      access.operands[0] &= ~kDivider;
    }
    return access;
  }

  std::vector<Access> count_cycles(unsigned counters) const {
    std::vector<Access> writes;
    const auto write = [&](unsigned number, uint64_t value) {
      const bool aarch32 = core_.version == Arm::kV2;
      writes.push_back({aarch32 ? Arm::kMrc : Arm::kMrs,
                        aarch32 ? number & 0xfff : number,
                        true,
                        false,
                        {value}});
    };
    for (unsigned n = 0; n < std::min(counters, 8U); ++n) {
      write(Arm::kPmselr, n);
      write(Arm::kPmxevtyper, Arm::kCycles);
      write(Arm::kPmcntenset, 1U << n);
    }
    write(Arm::kPmcr, 1);
    return writes;
  }

 private:
  static constexpr uint64_t kDivider = 8;

  unsigned hardware_event() {
    const unsigned widest = core_.version >= Arm::kV3p1 ? 0x4004 : 0x23;
    return random_.pick({0x08U, 0x08U, 0x08U, Arm::kCycles, Arm::kCycles, Arm::kCycles, widest});
  }

  unsigned counter(unsigned counters) {
    return random_.one_in(6) ? Arm::kCycleCounter
           : random_.one_in(16)
               ? random_.below(32)
               : random_.below(random_.one_in(8) ? counters : std::min(counters, 6U));
  }

  void choose_register(Access& access, unsigned counters) {
    const unsigned n = counter(counters);
    const unsigned offset = n / 8 * 0x10 + n % 8;
    const bool selected = random_.one_in(core_.version == Arm::kV2 ? 1 : 4) && !random_.one_in(16);
    const uint64_t some = random_.pick<uint64_t>({1U << n, 1U << n, 3U << n, random_.bits()});
    const auto choose = [&](unsigned number, uint64_t value) {
      access.number = number;
      access.operands[0] = value;
    };
    const unsigned choice = random_.below(32);
    if (choice < 10) {
      const unsigned numbered = selected ? Arm::kPmxevcntr : Arm::kPmevcntr0 + offset;
      choose(n == Arm::kCycleCounter ? Arm::kPmccntr : numbered, random_.count());
    } else if (choice < 15) {
      const uint64_t filter = random_.one_in(2) ? 0 : random_.bits() & 0xff000000;
      choose(selected ? Arm::kPmxevtyper : Arm::kPmevtyper0 + offset, filter | selectable_event());
    } else if (choice < 17) {
      const uint64_t rare = random_.few_bits() & 7;
      choose(Arm::kPmcr, (random_.bits() & 0xf8) | (rare ^ 1));
    } else if (choice < 20) {
      choose(Arm::kPmselr, n);
    } else if (choice < 30) {
      choose(random_.pick({Arm::kPmcntenset, Arm::kPmcntenset, Arm::kPmcntenset, Arm::kPmcntenclr,
                           Arm::kPmintenset, Arm::kPmintenset, Arm::kPmintenclr, Arm::kPmovsclr,
                           Arm::kPmovsclr, Arm::kPmovsclr, Arm::kPmswinc, Arm::kPmswinc}),
             some);
    } else {
      choose(
          random_.pick({Arm::kPmuserenr, Arm::kPmuserenr, Arm::kPmuserenr, Arm::kPmovsset,
                        Arm::kPmceid0, Arm::kPmceid1, Arm::kPmceid2, Arm::kPmceid3, Arm::kPmmir}),
          random_.bits() & 15);
    }
  }

  Random& random_;
  Arm::Core core_;
  bool may_divide_;
};

}  // namespace property
