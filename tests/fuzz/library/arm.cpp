// SPDX-License-Identifier: MIT
// The library on Arm: PMUv2 to PMUv3p5, trapped and direct, from AArch64 and AArch32, on the whole
// PMU or a part.
#include <bit>

#include "fake_host.h"
#include "library/guest_memory.h"
#include "library/machine.h"

namespace fuzz {
namespace {

using namespace fake;

const std::initializer_list<uint16_t> kEvents = {kInstructions, kCycles, kSoftwareIncrement, kChain,
                                                 kCacheRefills};

Part some_part(Input& in) {
  const uint8_t version = in.one_of({kV3p5, kV3, kV3p1, kV3p4, kV2});
  const unsigned counters = in.one_of({6U, 1U, 2U, 31U});
  return {.version = version,
          .counters = counters,
          .has_el3 = in.flag(),
          .has_aarch32 = version == kV2 || in.flag(),
          .foreign = counters > 2 ? in.one_of({0U, 0U, 1U, kCycleBit | 2}) : 0};
}

class Arm final : public Machine {
 public:
  explicit Arm(Input& in)
      : Machine(in),
        cpu_(some_part(in)),
        policy_(some_policy(in, in.one_of({4, 0, 1, 2, 6, 31}), cpu_.host().counters, kEvents)),
        guest_(cpu_, policy_) {
    unload(false);
    direct_ = in.flag() && vpmu_arm_vcpu_set_direct(vcpu(), true) == VPMU_OK;
    load();
  }

 private:
  const Part& part() { return cpu_.pmu().part(); }
  vpmu_vcpu* vcpu() override { return guest_.state(); }
  const vpmu_policy& policy() const override { return policy_; }
  void load() override { cpu_.switch_to(&guest_); }
  void unload(bool idle) override { cpu_.switch_to(nullptr, idle); }
  bool told_line() const override { return guest_.line(); }

  void end_interrupt() override {
    if (guest_.line()) {
      guest_.do_work(vpmu_vcpu_resample(vcpu()));
    }
  }

  Register some_register() {
    switch (in.below(4)) {
      case 0:
        return in.one_of({kPmcr, kPmcntenset, kPmintenset, kPmswinc, kPmccntr});
      case 1:
        return pmevtyper(in.below(in.one_of({4, 32})));
      case 2:
        return pmevcntr(in.below(in.one_of({4, 32})));
      default:
        return {in.one_of({3U, 0U}), 9, 12 + in.below(4), in.below(8)};
    }
  }

  uint64_t some_operand() {
    if (in.flag()) {
      return in.number();
    }
    const uint32_t filter = in.any<uint8_t>() << 24;
    return filter | in.one_of(kEvents);
  }

  bool access() override {
    const Register reg = some_register();
    const bool read = in.below(4) == 3;
    const bool user = in.below(4) == 3;
    const uint32_t noise = in.rarely() ? in.any<uint32_t>() : 0;
    const uint64_t operand = some_operand();
    uint64_t value = operand;
    const unsigned kind = in.below(8);
    unsigned result = 0;
    if (kind == 7) {
      result = vpmu_arm_cp15_64(vcpu(), (9 << 1 | (read ? 1 : 0)) ^ noise, user, &value);
    } else if (kind >= 5 || part().version == kV2) {
      result = vpmu_arm_cp15_32(vcpu(), reg.cp15(read) ^ noise, user, &value);
    } else if (kind >= 3) {
      result = vpmu_arm_sysreg_el1(vcpu(), reg.sysreg(read) ^ noise, &value);
    } else {
      result = vpmu_arm_sysreg(vcpu(), reg.sysreg(read) ^ noise, user, &value);
    }
    guest_.do_work(result);
    const bool done = (result & VPMU_ARM_NOT_DONE) == 0;
    require(done || value == operand, "a refused access leaves its operand");
    return done;
  }

  void run() override {
    // The fake takes this selection for the library's mistake, but in direct mode it is the
    // guest's.
    cpu_.pmu().barrier();
    if (direct_ && cpu_.pmu().read(VPMU_ARM_PMSELR) == kCycleCounter) {
      return;
    }
    const Level level = in.one_of({Level::kKernel, Level::kUser});
    cpu_.masked = in.rarely();
    if (in.flag()) {
      cpu_.run(level, in.number() % (kClockHz / 200));
    } else {
      const unsigned event = in.one_of(kEvents);
      cpu_.emit(level, event, in.number() % (uint64_t{1} << 33));
    }
    guest_.do_work(vpmu_arm_overflow(vcpu()));
  }

  uint32_t checked_slots() override {
    constexpr uint32_t kCountsHypervisor = 1U << 27;
    constexpr uint32_t kCountsMonitor = 1U << 26;
    constexpr uint32_t kCountsSiblings = 1U << 25;
    constexpr uint32_t kNowhere = kNotKernel | kNotUser;
    const Pmu& pmu = cpu_.pmu();
    for (uint32_t rest = pmu.enabled(); rest != 0; rest &= rest - 1) {
      const unsigned slot = std::countr_zero(rest);
      const uint32_t type = pmu.type(slot);
      require((type & (kCountsHypervisor | kCountsSiblings)) == 0,
              "no slot counts the hypervisor or a sibling thread");
      require(!part().has_el3 || (type & (kNowhere | kCountsMonitor)) == kNowhere,
              "no slot counts firmware or the secure world");
      const unsigned event = slot == kCycleCounter ? kCycles : type & 0xffff;
      require(type == kNowhere || event == kChain || allows(event), "no denied event is counted");
    }
    return pmu.enabled();
  }

  void walk_stack() override {
    // BL and BLX in A32, and then in T32.
    GuestMemory memory(in, 8,
                       {0xeb000000, 0xfa000000, 0xe12fff33, 0x47984798, 0xf800f000, 0x10005});
    const uint64_t frame = memory.address();
    if (in.flag()) {
      const bool many_stacks = in.flag();
      memory.check([&](auto... rest) { return vpmu_arm_walk_stack(frame, many_stacks, rest...); });
    } else {
      const vpmu_arm_frame32 start{.fp = static_cast<uint32_t>(frame),
                                   .sp = static_cast<uint32_t>(in.mostly(frame)),
                                   .lr = static_cast<uint32_t>(memory.address())};
      memory.check([&](auto... rest) { return vpmu_arm_walk_stack32(&start, rest...); });
    }
  }

  Cpu cpu_;
  vpmu_policy policy_;
  Guest guest_;
  bool direct_ = false;
};

}  // namespace
}  // namespace fuzz

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  fuzz::Input in(data, size);
  fake::Pmu::now = 1;
  fuzz::Arm(in).exercise();
  return 0;
}
