// SPDX-License-Identifier: MIT
// What the core needs from an architecture, which defines the C API's two handles to fit.
#pragma once

#include "core/snapshot.hpp"
#include "core/vcpu.hpp"

namespace vpmu {

template <class Type, class Other>
concept Is = __is_same(Type, Other);

// A vpmu_vcpu: the guest's registers, on top of a Vcpu. A counter's `index` is in present().
template <class Model>
concept RegisterModel = requires(Model& model, vpmu_cpu& cpu, const vpmu_policy& policy,
                                 unsigned index, unsigned event, uint64_t value, bool idle,
                                 snapshot::Writer& writer, snapshot::Reader& reader) {
  // Its Vcpu<Bank>, and the counters that the guest has.
  model.core().counters();
  Mask{model.present()};

  // Each does what the Vcpu's function of that name does, and what the registers add to it.
  { model.load(cpu) } -> Is<Work>;
  { model.unload(idle) } -> Is<Work>;
  { model.interrupt() } -> Is<Work>;
  { model.timer() } -> Is<Work>;

  // The rest is called while the vCPU is not loaded.
  model.reset();
  { model.check_policy(policy) } -> Is<vpmu_status>;
  model.set_policy(policy);
  // A count as the guest sees it.
  uint64_t{model.read_counter(index)};
  model.write_counter(index, value);
  unsigned{model.event_of(index)};
  bool{model.allowed(event)};

  // save() writes snapshot_words() words. restore() reads them after a reset(), and trusts none.
  snapshot::Identity{model.identity()};
  unsigned{model.snapshot_words()};
  model.save(writer);
  model.restore(reader);
};

// A vpmu_cpu: it derives from Cpu<Bank>, and knows the events that the host can count there.
template <class Model>
concept CpuModel = requires(Model& model, unsigned event, unsigned modes) {
  Mask{model.slots()};
  uint64_t{model.clock_hz()};
  // Stops every slot, and clears its overflow.
  model.turn_off();

  unsigned{Model::kCycles};
  unsigned{Model::kInstructions};
  bool{model.can_count(event)};
  // `modes` has a bit for each VPMU_MODE_*.
  { model.check_event(event, modes) } -> Is<vpmu_status>;
  Config{model.config(event, modes)};
};

}  // namespace vpmu
