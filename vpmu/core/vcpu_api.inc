// SPDX-License-Identifier: MIT
// The C API's calls on vCPUs, which are the same for every architecture. One of its source files
// includes this, after it has defined vpmu_vcpu and vpmu_cpu.
#include "core/snapshot.hpp"
#include "core/vcpu.hpp"

using namespace vpmu;

static_assert(alignof(vpmu_vcpu) <= alignof(uint64_t) && alignof(Estimate) <= alignof(vpmu_vcpu));

size_t vpmu_cpu_size() { return sizeof(vpmu_cpu); }

void vpmu_cpu_stop(vpmu_cpu* cpu) {
  cpu->stop_sampler();
  cpu->turn_off();
}

unsigned vpmu_cpu_interrupt(vpmu_cpu* cpu, vpmu_vcpu* vcpu) {
  const Work work = vcpu != nullptr ? vcpu->interrupt() : Work::kNone;
  return to_c(work) | to_c(cpu->interrupt());
}

// The estimates follow the vCPU, so that a guest pays only for the counters that it has.
size_t vpmu_vcpu_size(unsigned counters) { return sizeof(vpmu_vcpu) + counters * sizeof(Estimate); }

bool vpmu_vcpu_line(const vpmu_vcpu* vcpu) { return vcpu->core().line(); }
unsigned vpmu_vcpu_resample(vpmu_vcpu* vcpu) { return to_c(vcpu->core().resample()); }
uint64_t vpmu_vcpu_deadline(const vpmu_vcpu* vcpu) { return vcpu->core().deadline(); }
unsigned vpmu_vcpu_timer(vpmu_vcpu* vcpu) { return to_c(vcpu->timer()); }
void vpmu_vcpu_reset(vpmu_vcpu* vcpu) { vcpu->reset(); }

[[gnu::flatten]] unsigned vpmu_vcpu_load(vpmu_vcpu* vcpu, vpmu_cpu* cpu) {
  return to_c(vcpu->load(*cpu));
}

[[gnu::flatten]] unsigned vpmu_vcpu_unload(vpmu_vcpu* vcpu, bool idle) {
  return to_c(vcpu->unload(idle));
}

// The operator's calls are marked cold, so that they are compiled for size.
[[gnu::cold]] vpmu_status vpmu_vcpu_set_policy(vpmu_vcpu* vcpu, const vpmu_policy* policy) {
  const vpmu_status status = vcpu->check_policy(*policy);
  if (status != VPMU_OK) {
    return status;
  }
  if (ones(policy->counters) != vcpu->core().without_dedicated(vcpu->present())) {
    return VPMU_ERROR_COUNT_IS_FIXED;
  }
  vcpu->set_policy(*policy);
  return VPMU_OK;
}

[[gnu::cold]] vpmu_status vpmu_vcpu_control(vpmu_vcpu* vcpu, unsigned actions, uint32_t* mask,
                                            uint64_t values[VPMU_MAX_COUNTERS]) {
  const auto named_by = [actions](unsigned action, Mask counters) {
    return Each{(actions & action) != 0 ? counters : 0};
  };
  if ((actions & VPMU_CONTROL_WRITE) != 0 && (*mask & ~vcpu->present()) != 0) {
    return VPMU_ERROR_NO_SUCH_COUNTER;
  }
  if ((actions & VPMU_CONTROL_STOP) != 0) {
    vcpu->core().counters().set_stopped(true);
  }
  for (const unsigned index : named_by(VPMU_CONTROL_CLEAR, vcpu->present())) {
    vcpu->write_counter(index, 0);
  }
  for (const unsigned index : named_by(VPMU_CONTROL_WRITE, *mask)) {
    vcpu->write_counter(index, values[index]);
  }
  for (const unsigned index : named_by(VPMU_CONTROL_READ, vcpu->present())) {
    values[index] = vcpu->read_counter(index);
    *mask = vcpu->present();
  }
  if ((actions & VPMU_CONTROL_START) != 0) {
    vcpu->core().counters().set_stopped(false);
  }
  return VPMU_OK;
}

[[gnu::cold]] size_t vpmu_vcpu_save(vpmu_vcpu* vcpu, uint8_t snapshot[VPMU_MAX_SNAPSHOT_SIZE]) {
  snapshot::Writer writer(snapshot, vcpu->identity());
  writer.put(vcpu->core().counters().stopped() ? 1 : 0);
  vcpu->save(writer);
  return writer.finish();
}

[[gnu::cold]] vpmu_status vpmu_vcpu_restore(vpmu_vcpu* vcpu, const uint8_t* snapshot, size_t size) {
  const vpmu_status status =
      snapshot::check(snapshot, size, vcpu->identity(), 1 + vcpu->snapshot_words());
  if (status == VPMU_OK) {
    snapshot::Reader reader(snapshot);
    vcpu->reset();
    vcpu->core().counters().set_stopped(reader.get() != 0);
    vcpu->restore(reader);
  }
  return status;
}

void vpmu_vcpu_get_stats(const vpmu_vcpu* vcpu, vpmu_vcpu_stats* stats) {
  vcpu->core().get_stats(*stats);
}

[[gnu::cold]] vpmu_status vpmu_vcpu_get_counter_stats(vpmu_vcpu* vcpu, unsigned counter,
                                                      vpmu_counter_stats* stats) {
  if (counter >= VPMU_MAX_COUNTERS || !has(vcpu->present(), counter)) {
    return VPMU_ERROR_NO_SUCH_COUNTER;
  }
  *stats = {};
  stats->event = vcpu->event_of(counter);
  stats->denied = !vcpu->allowed(stats->event);
  vcpu->core().counters().get_stats(counter, *stats);
  return VPMU_OK;
}
