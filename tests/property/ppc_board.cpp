// SPDX-License-Identifier: MIT
#include <optional>

#include "bank_board.h"
#include "journal.h"
#include "reference/ppc.h"

namespace property {
namespace {

using reference::E500;
using reference::Mmcr;

// The kind is an index of kParts.
struct Part {
  std::array<uint16_t, 5> versions;  // The upper half of the PVR, for each CPU with this PMU.
  unsigned counters;
  std::optional<Mmcr::Chip> chip;    // None for an e500.
  std::array<uint8_t, 8> selectors;  // The first counts cycles.
};

constexpr unsigned kE500v1 = 6;
constexpr Part kParts[] = {
    {{0x0008, 0x7002}, 4, Mmcr::k750, {1, 1, 1, 2, 2, 2, 3, 0}},
    {{0x000c, 0x800c}, 4, Mmcr::k7400, {1, 1, 1, 2, 2, 2, 3, 0}},
    {{0x8000, 0x8001, 0x8002, 0x8003, 0x8004}, 6, Mmcr::k7450, {1, 1, 1, 2, 2, 2, 3, 0}},
    {{0x0039, 0x003c, 0x0044}, 8, Mmcr::k970, {0x0f, 0x0f, 9, 9, 9, 5, 5, 8}},
    {{0x004b, 0x004c, 0x004d}, 6, Mmcr::kPower, {0x1e, 2, 2, 0xf0, 0xf4, 0xf8, 0xfa, 0xfe}},
    {{0x004e}, 6, Mmcr::kPower, {0x1e, 2, 2, 0xf0, 0xf4, 0xf8, 0xfa, 0xfe}},
    {{0x8020}, 4, {}, {1, 1, 1, 2, 2, 2, 90, 0}},
    {{0x8021}, 4, {}, {1, 1, 1, 2, 2, 2, 90, 0}},
    {{0x8023, 0x8024}, 4, {}, {1, 1, 1, 2, 2, 2, 90, 0}},
};

class PpcBoard final : public BankBoard {
 public:
  explicit PpcBoard(Random& random)
      : BankBoard(random, random.pick({5U, 5U, 7U, 9U, 9U, 9U, 32U}), 1) {}

  // The counters freeze at the instruction that overflows, which rests on a prompt interrupt.
  bool interrupts_can_be_late() const override { return false; }

  unsigned random_kind() override {
    const unsigned kind = random_.below(std::size(kParts));
    return counters(kind) < bank_.slots ? kind : random_kind();
  }
  unsigned counters(unsigned kind) const override { return kParts[kind].counters; }

  void create(Twins& vcpu, const vpmu_policy& policy) override {
    const Part& part = kParts[vcpu.kind];
    const uint32_t version = random_.element(part.versions);
    const uint32_t pvr = (version != 0 ? version : part.versions[0]) << 16 | 0x0201;
    require(vpmu_ppc_vcpu_init(vcpu.library, &bank_, pvr, &policy) == VPMU_OK,
            "the PVR {} was refused", pvr);
    if (part.chip) {
      vcpu.reference = std::make_unique<Mmcr>(*part.chip);
    } else {
      vcpu.reference = std::make_unique<E500>(E500::Core(vcpu.kind - kE500v1));
    }
    vcpu.reference->pc = random_.bits() << 2;
  }

  Event random_event(unsigned kind) override {
    const bool hypervisor = kParts[kind].chip >= Mmcr::k970 && random_.one_in(6);
    return {hypervisor ? Level::kHypervisor : random_.pick({Level::kUser, Level::kKernel}), 0,
            random_.one_in(3)};
  }

  Access random_access(const Twins& vcpu) override {
    const Part& part = kParts[vcpu.kind];
    Access access =
        part.chip ? mmcr_write(part, static_cast<const Mmcr&>(*vcpu.reference)) : e500_write(part);
    access.write = !random_.one_in(3);
    access.user = random_.one_in(6);
    if (access.user != random_.one_in(8)) {
      access.number -= Mmcr::kAlias;
    }
    if (random_.one_in(32)) {
      access.number ^= 1U << random_.below(10);
    }
    if (random_.one_in(16)) {
      access.operands[0] = random_.bits();
    }
    return access;
  }

  std::vector<Access> count_cycles(const Twins& vcpu) override {
    const Part& part = kParts[vcpu.kind];
    std::vector<Access> writes;
    if (part.chip) {
      const auto& model = static_cast<const Mmcr&>(*vcpu.reference);
      for (const Mmcr::Name name : {Mmcr::kMmcr1, Mmcr::kMmcr0}) {
        const uint64_t value = select(0, part, model, name, [&] { return part.selectors[0]; });
        writes.push_back(write(model.number_of(name), value));
      }
    }
    for (unsigned n = 0; !part.chip && n < part.counters; ++n) {
      writes.push_back(write(E500::kPmlca + n, part.selectors[0] << 16));
    }
    return writes;
  }

  unsigned access(Twins& vcpu, Access& access) override {
    uint64_t* operand = access.operands.data();
    return access.write ? vpmu_ppc_write(vcpu.library, access.number, access.user, *operand)
                        : vpmu_ppc_read(vcpu.library, access.number, access.user, operand);
  }

  unsigned take_interrupt(Twins& vcpu) override { return vpmu_ppc_interrupt_taken(vcpu.library); }

 private:
  static Access write(unsigned number, uint64_t value) { return {0, number, true, false, {value}}; }

  // Puts a selector in `value` for each counter that has one in this register.
  template <class Choose>
  static uint64_t select(uint64_t value, const Part& part, const Mmcr& model, unsigned name,
                         Choose choose) {
    for (unsigned n = 0; n < part.counters; ++n) {
      if (const Mmcr::Selector place = model.selector_of(n); place.in == name) {
        const uint64_t mask = ((uint64_t{1} << place.width) - 1) << place.lowest;
        value = (value & ~mask) | (uint64_t{choose()} << place.lowest & mask);
      }
    }
    return value;
  }

  uint8_t selector(const Part& part) {
    return random_.one_in(16) ? random_.bits() : random_.element(part.selectors);
  }

  // Most would otherwise be negative, and so have nothing left to signal.
  uint64_t count() {
    return random_.one_in(4)   ? random_.count()
           : random_.one_in(2) ? 0
                               : 0x80000000 - random_.between(1, 20);
  }

  Access mmcr_write(const Part& part, const Mmcr& model) {
    if (random_.one_in(2)) {
      return write(model.number_of(Mmcr::kPmc1 + random_.below(part.counters)), count());
    }
    unsigned name = random_.one_in(2) ? Mmcr::kMmcr0 : random_.below(Mmcr::kPmc1);
    name = model.number_of(name) != 0 ? name : Mmcr::kMmcr1;
    uint64_t value = random_.few_bits();
    if (name == Mmcr::kMmcr0) {
      value |= random_.bits() & 0x058cc000;  // PMAE, TBSEL, PMCC and the conditions.
    } else if (name == Mmcr::kMmcr1 && !random_.one_in(4)) {
      value = 0;
    }
    return write(model.number_of(name),
                 select(value, part, model, name, [&] { return selector(part); }));
  }

  Access e500_write(const Part& part) {
    const unsigned n = random_.below(part.counters);
    const unsigned choice = random_.below(8);
    const uint64_t rare = random_.few_bits();
    if (choice < 4) {
      return write(E500::kPmc + n, count());
    }
    if (choice < 6) {
      const uint64_t condition = random_.bits() & 0x04000000;
      return write(E500::kPmlca + n, (rare & ~0xff0000) | condition | selector(part) << 16);
    }
    return write(random_.one_in(4) ? E500::kPmlcb + n : E500::kPmgc0,
                 rare | (random_.bits() & 0x40001800));
  }
};

}  // namespace

std::unique_ptr<Board> make_board(Random& random) { return std::make_unique<PpcBoard>(random); }

}  // namespace property
