// SPDX-License-Identifier: MIT
// The library on PowerPC, with every model.
#include "library/guest_memory.h"
#include "library/portable.h"

namespace fuzz {
namespace {

constexpr uint32_t kVersions[] = {0x004e, 0x004d, 0x0044, 0x0008, 0x000c,
                                  0x8000, 0x8020, 0x8021, 0x8023};

// Selectors of cycles, instructions and the time base, in each family's fields.
constexpr uint64_t kSelections[] = {0x1e02f8fa, 0x0202f802, 0x4008042, 0x4000c0c3, 0x10884000,
                                    0x4008f12,  0x4bd2f494, 0x4010000, 0x4020000,  0x45a0000,
                                    0x60000000, 0x7fffffff, 0x7ffffff0};

class Ppc final : public PortableMachine {
 public:
  Ppc(Input& in, uint32_t pvr)
      : PortableMachine(in, vpmu_ppc_find_model(pvr)->counters), model_(vpmu_ppc_find_model(pvr)) {
    require(vpmu_ppc_vcpu_init(vcpu(), &host.bank, pvr, &policy()) == VPMU_OK,
            "a valid policy is accepted");
    load();
  }

 private:
  void end_interrupt() override {
    if (guest.line()) {
      guest.do_work(vpmu_ppc_interrupt_taken(vcpu()));
    }
  }

  // The privileged registers are in runs of 16, and user mode's aliases are just below each.
  unsigned some_register() {
    const unsigned run = model_->pmrs                         ? in.one_of({16, 144, 272, 400})
                         : vpmu_ppc_has_register(model_, 952) ? 944
                                                              : 784;
    const unsigned number = run + in.below(model_->pmrs ? 4 : 16);
    return in.mostly(in.below(4) == 3 ? number - 16 : number);
  }

  bool access() override {
    const unsigned number = some_register();
    const bool user = in.below(4) == 3;
    uint64_t value = in.flag() ? in.number() : in.PickValueInArray(kSelections);
    const unsigned result = in.below(4) == 3 ? vpmu_ppc_read(vcpu(), number, user, &value)
                                             : vpmu_ppc_write(vcpu(), number, user, value);
    guest.do_work(result);
    require(((result & VPMU_PPC_NOT_PMU) == 0) == vpmu_ppc_has_register(model_, number),
            "the registers that are served are those that the port is told to trap");
    return (result & VPMU_PPC_NOT_DONE) == 0;
  }

  void walk_stack() override {
    // bl, blr, bctr, b, beq, mflr, mtlr, stwu, stdu, addi, std, and the mark of a trap frame.
    GuestMemory memory(in, 4,
                       {0x48000011, 0x4e800020, 0x4e800420, 0x4bfffff8, 0x41820010, 0x7c0802a6,
                        0x7c0803a6, 0x9421fff0, 0xf821ff91, 0x38210010, 0xf8010010, 0x72656773});
    const vpmu_ppc_frame start{.pc = memory.address(),
                               .sp = memory.address(),
                               .lr = memory.address(),
                               .wide = in.flag(),
                               .little_endian = in.flag()};
    memory.check([&](auto... rest) { return vpmu_ppc_walk_stack(&start, rest...); });
  }

  const vpmu_ppc_model* model_;
};

}  // namespace
}  // namespace fuzz

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  fuzz::Input in(data, size);
  fuzz::Ppc(in, in.PickValueInArray(fuzz::kVersions) << 16).exercise();
  return 0;
}
