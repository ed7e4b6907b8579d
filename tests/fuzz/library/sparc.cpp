// SPDX-License-Identifier: MIT
// The library on SPARC, with every model and the sun4v services.
#include <algorithm>

#include "library/guest_memory.h"
#include "library/portable.h"
#include "sparc/guest.h"

namespace fuzz {
namespace {

class Sparc final : public PortableMachine {
 public:
  explicit Sparc(Input& in)
      : PortableMachine(in, VPMU_SPARC_COUNTERS),
        part_(in.one_of({fake::kNiagara2, fake::kNiagara1, fake::kUltra3})),
        shared_{.major = 0, .has_counters = !in.rarely()} {
    require(vpmu_sparc_vcpu_init(vcpu(), &host.bank, part_.version, &policy()) == VPMU_OK,
            "a valid policy is accepted");
    load();
  }

 private:
  void end_interrupt() override {
    if (guest.line()) {
      guest.do_work(vpmu_sparc_interrupt_posted(vcpu()));
    }
  }

  uint64_t some_operand() {
    return in.flag() ? in.number() : part_.upper | part_.lower | in.below(16);
  }

  bool access() override { return in.below(4) == 3 ? call_service() : access_register(); }

  bool access_register() {
    const unsigned number = in.mostly(in.one_of({VPMU_SPARC_PCR, VPMU_SPARC_PIC}));
    const bool user = in.below(4) == 3;
    uint64_t value = some_operand();
    const unsigned result = in.below(4) == 3 ? vpmu_sparc_read(vcpu(), number, user, &value)
                                             : vpmu_sparc_write(vcpu(), number, user, value);
    guest.do_work(result);
    return (result & VPMU_SPARC_NOT_DONE) == 0;
  }

  bool call_service() {
    const bool core = in.flag();
    const unsigned trap = in.mostly(core ? VPMU_SUN4V_CORE_TRAP : VPMU_SUN4V_FAST_TRAP);
    std::array<uint64_t, 6> outs{in.mostly(core ? in.one_of({0x202, 0x200}) : 0),
                                 core ? in.mostly(1) : some_operand(), 2, 3, 4};
    outs[5] = in.mostly(core ? in.one_of({0, 3}) : in.one_of({0x105, 0x104, 0x101, 0x100}));
    const auto before = outs;
    const unsigned result = vpmu_sun4v_call(vcpu(), &shared_, trap, outs.data());
    guest.do_work(result);
    const bool served = (result & VPMU_SPARC_NOT_PMU) == 0;
    require(
        std::equal(outs.begin() + (served ? 3 : 0), outs.end(), before.begin() + (served ? 3 : 0)),
        "a call changes no register but its results");
    const bool done = served && outs[0] == 0;
    require(!done || trap == VPMU_SUN4V_CORE_TRAP ||
                (shared_.has_counters && shared_.major == 1 && before[0] == 0),
            "getperf and setperf reach only the PCR, of a guest that has counters");
    return done;
  }

  void walk_stack() override {
    // call, retl, ret, save, restore, return, mov to %o7, ba, bne, bne with prediction, brz.
    GuestMemory memory(in, 4,
                       {0x40000010, 0x81c3e008, 0x81c7e008, 0x9de3bf50, 0x81e80000, 0x81cfe008,
                        0x9e100001, 0x10bffffe, 0x12800004, 0x12480004, 0x02ca0004});
    const uint64_t bias = in.one_of({0, 2047});
    std::vector<vpmu_sparc_window> windows(in.below(4));
    for (vpmu_sparc_window& window : windows) {
      window = {.i6 = memory.address() - bias, .i7 = memory.address()};
    }
    const uint64_t pc = memory.address();
    const vpmu_sparc_frame start{.pc = pc,
                                 .npc = in.flag() ? memory.address() : pc + 4,
                                 .o6 = memory.address() - bias,
                                 .o7 = memory.address(),
                                 .windows = windows.data(),
                                 .nr_windows = static_cast<unsigned>(windows.size()),
                                 .wide = in.flag()};
    memory.check([&](auto... rest) { return vpmu_sparc_walk_stack(&start, rest...); });
  }

  fake::Part part_;
  vpmu_sun4v_guest shared_;
};

}  // namespace
}  // namespace fuzz

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  fuzz::Input in(data, size);
  fuzz::Sparc(in).exercise();
  return 0;
}
