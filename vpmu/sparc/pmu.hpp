// SPDX-License-Identifier: MIT
#pragma once

#include "portable/pmu.hpp"
#include "sparc/models.hpp"

namespace vpmu::sparc {

// Why an access is not carried out.
enum class Refusal : unsigned {
  kNotPmu = VPMU_SPARC_NOT_PMU,
  kPrivilegedOpcode = VPMU_SPARC_PRIVILEGED_OPCODE,
  kPrivilegedAction = VPMU_SPARC_PRIVILEGED_ACTION,
};

// One vCPU's PCR and PIC.
//
// An overflow sets a bit of SOFTINT at once, and no write of PCR takes that back. So the alert
// stands until the port has posted it, however long a world switch or the rate limit delays that.
class Pmu : public portable::Pmu<Pmu> {
 public:
  Pmu(const vpmu_bank& bank, const vpmu_policy& policy, Estimate* estimates, const Model& model)
      : portable::Pmu<Pmu>(bank, policy, estimates), model_(&model) {
    reset();
  }

  const Model& model() const { return *model_; }

  void reset() {
    pcr_ = 0;
    reprogram();
    for (const unsigned index : Each{present()}) {
      counters().set_wrap_bits(index, 32);
    }
    write_pic(0);
    counters().set_overflowed(0);
  }

  Outcome<Refusal> access(unsigned number, bool write, bool user, uint64_t& value) {
    if (number != VPMU_SPARC_PCR && number != VPMU_SPARC_PIC) {
      return Refusal::kNotPmu;
    }
    if (user && number == VPMU_SPARC_PCR) {
      return Refusal::kPrivilegedOpcode;
    }
    if (user && (pcr_ & pcr::kPriv) != 0) {
      return Refusal::kPrivilegedAction;
    }
    core().count_trap();
    pause_counting();
    const uint64_t pic = read_pic();
    if (!write) {
      value = number == VPMU_SPARC_PCR ? pcr_ : pic;
    } else if (number == VPMU_SPARC_PCR) {
      write_pcr(value);
    } else {
      write_pic(value);
    }
    return resume_counting();
  }

  Work interrupt_posted() {
    if (core().line()) {
      set_alert(false);
    }
    return core().take_work();
  }

  snapshot::Identity identity() const { return {"sparc", model_->id, VPMU_SPARC_COUNTERS}; }
  static unsigned snapshot_words() { return 3; }

  void save(snapshot::Writer& writer) {
    const uint64_t pic = read_pic();
    writer.put(alert() ? 1 : 0);
    writer.put(pcr_);
    writer.put(pic);
  }

  // After reset().
  void restore(snapshot::Reader& reader) {
    set_alert(reader.get() != 0);
    pcr_ = reader.get() & model_->kept();
    reprogram();
    write_pic(reader.get());
  }

  void reprogram() {
    const Mask states = ((pcr_ & pcr::kUser) != 0 ? portable::states::kUser : 0) |
                        ((pcr_ & pcr::kSupervisor) != 0 ? portable::states::kKernel : 0);
    for (const unsigned index : Each{present()}) {
      select(index, {model_->halves[index].event_in(pcr_), states});
    }
    counters().set_enabled(states != 0 ? present() : 0);
  }

  void update_alert() {
    for (const unsigned index : Each{take_overflows()}) {
      const Half& half = model_->halves[index];
      pcr_ |= half.overflow;
      if ((pcr_ & half.trap_on_overflow) == half.trap_on_overflow) {
        set_alert(true);
      }
    }
  }

 private:
  // This brings estimates up to date, so their overflows meet the PCR that they happened under.
  uint64_t read_pic() {
    const uint64_t pic = read_counter(1) << 32 | read_counter(0);
    update_alert();
    return pic;
  }

  void write_pic(uint64_t value) {
    write_counter(0, value);
    write_counter(1, value >> 32);
  }

  void write_pcr(uint64_t value) {
    for (const Half& half : model_->halves) {
      if ((value & half.hold_overflow) != 0) {
        value = (value & ~half.overflow) | (pcr_ & half.overflow);
      }
      // Niagara-2 traps when the two bits come to be set together, whichever is last.
      const uint64_t both = half.overflow | half.trap_on_overflow;
      if (half.trap_on_overflow != 0 && (value & both) == both && (pcr_ & both) != both) {
        set_alert(true);
      }
    }
    pcr_ = value & model_->kept();
    reprogram();
  }

  const Model* model_;
  uint64_t pcr_ = 0;
};

}  // namespace vpmu::sparc

// The C API's handle.
struct vpmu_vcpu : vpmu::sparc::Pmu {
  using vpmu::sparc::Pmu::Pmu;
};
