// SPDX-License-Identifier: MIT
#include <deque>
#include <optional>

#include "../unit/fake_pmu.h"
#include "../unit/registers.h"
#include "../unit/support.h"
#include "arm_guest.h"
#include "arm_skid.h"
#include "board.h"
#include "journal.h"
#include "milestone.h"

namespace property {
namespace {

using reference::Arm;
using reference::field;

// A switch is as many steps as it makes accesses to the hardware.
constexpr unsigned kStepsRequired = 24;

std::deque<Milestone> step_milestones() {
  std::deque<Milestone> steps;
  for (unsigned step = 1; step <= kStepsRequired; ++step) {
    steps.emplace_back("a host counter overflows at step " + std::to_string(step) + " of a switch");
  }
  steps.emplace_back("a host counter overflows at a later step of a switch");
  return steps;
}

std::deque<Milestone> overflow_at_step = step_milestones();
Milestone guest_at_brink("the hypervisor has events in a switch while a guest is one short");
Milestone untrapped("a guest in direct mode reaches the hardware");
Milestone left_dormant("a dormant vCPU runs without being loaded");
Milestone early_overflow("vpmu_arm_overflow() finds an overflow");

fake::Part random_part(Random& random) {
  fake::Part part;
  part.version = random.pick(
      {fake::kV2, fake::kV3, fake::kV3p1, fake::kV3p4, fake::kV3p5, fake::kV3p5, fake::kV3p5});
  part.counters = random.pick({2U, 4U, 6U, 6U, 6U, 31U});
  part.has_el3 = random.one_in(2);
  part.has_aarch32 = part.version == fake::kV2 || !random.one_in(4);
  // The fake's PMCR.DP follows EL3 alone, which a probe of a part does not expect from PMUv3p1 on.
  if (part.counters >= 4 && (part.has_el3 || part.version < fake::kV3p1) && random.one_in(3)) {
    part.foreign = random.pick({2U, fake::kCycleBit, fake::kCycleBit | 1});
  }
  return part;
}

// As the fake PMU identifies itself.
Arm::Core core_of(const fake::Part& part) {
  const Arm::Version version = part.version == fake::kV2     ? Arm::kV2
                               : part.version == fake::kV3   ? Arm::kV3
                               : part.version == fake::kV3p1 ? Arm::kV3p1
                               : part.version == fake::kV3p4 ? Arm::kV3p4
                                                             : Arm::kV3p5;
  return {version, part.has_el3, part.has_aarch32, 0x41010000, 8, {0x10'0002'0108, 8}};
}

class ArmBoard final : public Board {
 public:
  explicit ArmBoard(Random& random)
      : random_(random),
        part_(random_part(random)),
        offers_direct_(part_.version == fake::kV3p5 && part_.foreign == 0 && random.one_in(2)),
        guest_(random, core_of(part_), !offers_direct_),
        core_{kClockHz, part_.midr, part_.version, part_.has_el3} {
    note("an Arm PMU of version {} with {} counters; EL3 {}, AArch32 {}; foreign counters {}",
         {part_.version, part_.counters, part_.has_el3, part_.has_aarch32, part_.foreign});
    fake::Pmu first(part_);
    fake::Pmu::current = &first;
    fake::Pmu::now = 1;
    require(first.probe(core_, host_) == VPMU_OK, "the PMU was refused");
  }

  vpmu_cpu* enter(unsigned cpu) override {
    fake::Pmu::current = &cpus_.at(cpu)->pmu;
    return entered_ = cpus_.at(cpu)->state.get();
  }

  void power_on(unsigned cpu) override {
    cpus_.at(cpu) = std::make_unique<Cpu>(part_);
    require(vpmu_arm_cpu_start(enter(cpu), &core_, &host_) == VPMU_OK, "the CPU was refused");
    pmu().before_access = [this] { before_access(); };
  }

  void happen(Event& event, reference::Pmu* guest) override {
    pmu().traps = guest == nullptr || !guest->assignment.direct;
    pmu().count(event.level == Level::kUser         ? fake::Level::kUser
                : event.level == Level::kKernel     ? fake::Level::kKernel
                : event.level == Level::kHypervisor ? fake::Level::kHypervisor
                : event.marked                      ? fake::Level::kSecureKernel
                                                    : fake::Level::kMonitor,
                1, event.number);
  }

  bool interrupting() override { return pmu().interrupting(); }
  uint64_t& timer() override { return pmu().timer; }
  uint64_t& now() override { return fake::Pmu::now; }

  void disturb(bool switching) override {
    disturbance_ = {.switching = switching, .aimed_at = random_.below(kStepsRequired + 8)};
    guest_at_brink.reach(switching && pmu().until_overflow(fake::Level::kKernel) == 1);
  }
  void quiet() override { disturbance_.reset(); }

  void make(const Call& call, Twins& vcpu) override {
    Skid skid(random_, guest_, *this);
    pmu().barrier();  // As at each exception, and each return from one.
    skid_ = !vcpu.estimated && random_.one_in(call.kind == Call::kAccess ? 3 : 1) ? &skid : nullptr;
    call.on_library();
    pmu().barrier();
    skid_ = nullptr;
    skid.account(call, vcpu, entered_);
  }

  unsigned slots_left(unsigned held) const override { return usable() - held; }
  unsigned cycles() const override { return fake::kCycles; }
  unsigned instructions() const override { return fake::kInstructions; }

  unsigned worth(const Event& event, unsigned counted, unsigned modes) const override {
    const unsigned mode = event.level == Level::kUser         ? VPMU_MODE_USER
                          : event.level == Level::kKernel     ? VPMU_MODE_KERNEL
                          : event.level == Level::kHypervisor ? VPMU_MODE_HYPERVISOR
                                                              : VPMU_NR_MODES;
    return event.number == counted && reference::bit(modes, mode) ? 1 : 0;
  }

  // The kind is the number of counters.
  unsigned random_kind() override {
    return random_.one_in(8) ? random_.below(32)
                             : random_.pick({usable(), 2U, random_.below(usable())});
  }
  unsigned counters(unsigned kind) const override { return kind; }
  unsigned most_physical(unsigned kind) const override { return std::min(kind, usable()); }
  uint16_t random_filter_event() override { return guest_.selectable_event(); }

  void create(Twins& vcpu, const vpmu_policy& policy) override {
    require(vpmu_arm_vcpu_init(vcpu.library, &host_, &policy) == VPMU_OK, "the vCPU was refused");
    vcpu.reference = std::make_unique<Arm>(core_of(part_), vcpu.kind);
  }

  bool dormant(Twins& vcpu) override {
    const bool dormant = vpmu_arm_vcpu_dormant(vcpu.library);
    left_dormant.reach(dormant);
    return dormant;
  }

  void choose_mode(Twins& vcpu) override {
    reference::Assignment& assignment = vcpu.reference->assignment;
    const vpmu_policy& policy = assignment.policy;
    const bool possible =
        part_.version == fake::kV3p5 && policy.counters != 0 && policy.physical == policy.counters;
    const bool direct = (offers_direct_ || !possible) && !random_.one_in(3);
    note("  direct mode {}", {direct});
    const vpmu_status status = vpmu_arm_vcpu_set_direct(vcpu.library, direct);
    require((status == VPMU_OK) == (possible || !direct), "direct mode gives status {}", status);
    assignment.direct = status == VPMU_OK ? direct : assignment.direct;
  }

  Event random_event(unsigned) override { return guest_.event(); }

  Access random_access(const Twins& vcpu) override {
    return guest_.access(vcpu.kind, vcpu.reference->assignment.direct);
  }

  std::vector<Access> count_cycles(const Twins& vcpu) override {
    return guest_.count_cycles(vcpu.kind);
  }

  unsigned access(Twins& vcpu, Access& access) override {
    const Arm& model = static_cast<const Arm&>(*vcpu.reference);
    if (model.assignment.direct && !access.user && !random_.one_in(8)) {
      const std::optional<Arm::Register> reg = model.find(access);
      if (reg && reg->exists && reach_hardware(*reg, access, vcpu.kind)) {
        untrapped.reach();
        return 0;
      }
    }
    const bool reaches_hypervisor = !access.user || pmu().user_enable() != 0 ||
                                    (access.number & 0xfff) == (Arm::kPmuserenr & 0xfff);
    const unsigned result = trap(vcpu.library, access);
    require(reaches_hypervisor || (result & VPMU_ARM_NOT_DONE) != 0,
            "the hardware's PMUSERENR would have refused an access that the guest's allows");
    return result;
  }

  unsigned take_interrupt(Twins& vcpu) override { return vpmu_vcpu_resample(vcpu.library); }

  unsigned serve_interrupt(vpmu_cpu* cpu, vpmu_vcpu* vcpu) override {
    if (vcpu != nullptr && random_.one_in(2)) {
      if (const unsigned work = vpmu_arm_overflow(vcpu); work != VPMU_ARM_NOT_PMU) {
        early_overflow.reach();
        return work;
      }
    }
    return vpmu_cpu_interrupt(cpu, vcpu);
  }

 private:
  unsigned usable() const { return host_.counters; }

  struct Cpu {
    explicit Cpu(const fake::Part& part) : pmu(part) {}

    fake::Pmu pmu;
    fake::Storage<vpmu_cpu> state{vpmu_cpu_size()};
  };

  struct Disturbance {
    bool switching = false;
    unsigned aimed_at = 0;
    unsigned step = 0;
  };

  static fake::Pmu& pmu() { return *fake::Pmu::current; }

  // One event at any step, and at the step aimed at as many as overflow whatever is counting.
  void before_access() {
    if (skid_ != nullptr) {
      skid_->step();
    }
    if (!disturbance_) {
      return;
    }
    const unsigned step = disturbance_->step++;
    const Event event{Level::kHypervisor, random_.pick({cycles(), instructions()})};
    const uint64_t needed = pmu().until_overflow(fake::Level::kHypervisor, event.number);
    const uint64_t times = step == disturbance_->aimed_at && needed < 1000 ? needed : 1;
    pmu().count(fake::Level::kHypervisor, times, event.number);
    on_disturbance(event, times);
    if (times == needed) {
      note("  a host counter overflows at step {}", {step + 1});
      overflow_at_step[std::min(step, kStepsRequired)].reach(disturbance_->switching);
    }
  }

  unsigned trap(vpmu_vcpu* vcpu, Access& access) {
    const unsigned op1 = field(access.number, 12, 3);
    const uint32_t low = field(access.number, 4, 4) << 1 | (access.write ? 0 : 1);
    const uint32_t syndrome =
        field(access.number, 0, 3) << 17 | op1 << 14 | field(access.number, 8, 4) << 10 | low;
    uint64_t* operand = access.operands.data();
    if (access.form == Arm::kMrrc) {
      return vpmu_arm_cp15_64(vcpu, op1 << 16 | 1 << 10 | low, access.user, operand);
    }
    if (access.form == Arm::kMrc) {
      return vpmu_arm_cp15_32(vcpu, syndrome, access.user, operand);
    }
    return !access.user && random_.one_in(2)
               ? vpmu_arm_sysreg_el1(vcpu, 3 << 20 | syndrome, operand)
               : vpmu_arm_sysreg(vcpu, 3 << 20 | syndrome, access.user, operand);
  }

  // What direct mode does not trap. HPMN hides the counters that the guest lacks.
  static bool reach_hardware(const Arm::Register& reg, Access& access, unsigned counters) {
    const uint32_t own = ((1U << counters) - 1) | 1U << Arm::kCycleCounter;
    uint64_t& operand = access.operands[0];
    const auto pass = [&](vpmu_arm_register reader, vpmu_arm_register writer, uint64_t mask) {
      access.write ? pmu().write(writer, operand & mask)
                   : void(operand = pmu().read(reader) & mask);
      pmu().barrier();
      return true;
    };
    switch (reg.name) {
      case Arm::kPmcntenset:
        return pass(VPMU_ARM_PMCNTENSET, VPMU_ARM_PMCNTENSET, own);
      case Arm::kPmcntenclr:
        return pass(VPMU_ARM_PMCNTENSET, VPMU_ARM_PMCNTENCLR, own);
      case Arm::kPmselr:
        return pass(VPMU_ARM_PMSELR, VPMU_ARM_PMSELR, 31);
      case Arm::kPmuserenr:
        return pass(VPMU_ARM_PMUSERENR, VPMU_ARM_PMUSERENR, 0xf);
      case Arm::kPmovsset:
      case Arm::kPmovsclr:
        return !access.write && pass(VPMU_ARM_PMOVSCLR, VPMU_ARM_PMOVSCLR, own);
      case Arm::kPmswinc:
        pmu().increment(fake::Level::kKernel, access.write ? operand & own : 0);
        return access.write;
      case Arm::kPmevcntr0:
        access.write ? pmu().set_value(reg.n, operand) : void(operand = pmu().value(reg.n));
        return true;
      default:
        return false;
    }
  }

  Random& random_;
  fake::Part part_;
  bool offers_direct_;
  ArmGuest guest_;
  vpmu_arm_core core_;
  vpmu_arm_host host_{};
  std::array<std::unique_ptr<Cpu>, kCpus> cpus_;
  vpmu_cpu* entered_ = nullptr;
  std::optional<Disturbance> disturbance_;
  Skid* skid_ = nullptr;
};

}  // namespace

std::unique_ptr<Board> make_board(Random& random) { return std::make_unique<ArmBoard>(random); }

}  // namespace property
