// SPDX-License-Identifier: MIT
#include "fake_bank.h"

#include <stdexcept>

#include "vpmu-port.h"

using fake::Host;

namespace {

constexpr uint64_t kRange = uint64_t{1} << VPMU_SLOT_WIDTH;

Host& accessed() {
  Host::current->before_access();
  return *Host::current;
}

Host::Slot& slot_at(unsigned slot) {
  if (slot >= accessed().bank.slots) {
    throw std::out_of_range("the bank has no such slot");
  }
  return Host::current->slots[slot];
}

uint64_t events_in(uint32_t config, uint64_t instructions, uint64_t time_base) {
  const uint64_t bit = uint64_t{1} << VPMU_SLOT_TIME_BASE_BIT(config);
  switch (VPMU_SLOT_EVENT(config)) {
    case VPMU_EVENT_INSTRUCTIONS:
      return instructions;
    case VPMU_EVENT_CYCLES:
      return instructions * Host::kCyclesEach;
    case VPMU_EVENT_TIME_BASE:
      return (time_base & ~(time_base - 1) & bit) != 0 ? 1 : 0;
    default:
      throw std::invalid_argument("a slot runs with an event that the bank does not have");
  }
}

}  // namespace

uint64_t vpmu_port_now() { return Host::current->now; }
void vpmu_port_set_timer(uint64_t deadline) { Host::current->timer = deadline; }
void vpmu_port_slot_configure(unsigned slot, uint32_t config) { slot_at(slot).config = config; }
void vpmu_port_slot_write(unsigned slot, uint32_t value) { slot_at(slot).value = value; }
uint32_t vpmu_port_slot_read(unsigned slot) { return slot_at(slot).value; }
void vpmu_port_slots_start(uint32_t slots) { accessed().running |= slots; }
void vpmu_port_slots_stop(uint32_t slots) { accessed().running &= ~slots; }
uint32_t vpmu_port_slots_overflowed() { return accessed().overflowed; }
void vpmu_port_slots_acknowledge(uint32_t slots) { accessed().overflowed &= ~slots; }
uint64_t vpmu_port_guest_pc() { return Host::current->pc; }
unsigned vpmu_port_guest_state() { return Host::current->state; }

void vpmu_port_assertion_failed(const char* call, const char* problem) {
  throw fake::Misuse(call, problem);
}
uint64_t vpmu_port_cpu_id() { return reinterpret_cast<uintptr_t>(Host::current); }
bool vpmu_port_interrupts_masked() { return fake::interrupts_masked; }

namespace fake {

Host::Host(unsigned slots) : bank{1'000'000'000, slots} {
  current = this;
  running = overflowed = static_cast<uint32_t>((uint64_t{1} << slots) - 1);
  vpmu_bank_cpu_start(cpu(), &bank);
}

void Host::switch_to(Guest* next, bool idle) {
  current = this;
  if (guest_ != nullptr) {
    guest_->do_work(vpmu_vcpu_unload(guest_->state(), idle));
  }
  guest_ = next;
  if (next != nullptr) {
    next->do_work(vpmu_vcpu_load(next->state(), cpu()));
  }
}

void Host::run(unsigned in_state, uint64_t instructions) {
  for (; instructions != 0; --instructions) {
    leap(in_state, 1);
  }
}

void Host::leap(unsigned in_state, uint32_t instructions) {
  state = in_state;
  now += instructions;
  pc += uint64_t{4} * instructions;
  count(instructions);
  if (!masked) {
    serve();
  }
}

bool Host::count(uint32_t instructions) {
  bool counted = false;
  for (unsigned index = 0; index < bank.slots; ++index) {
    Slot& slot = slots[index];
    if (((running >> index) & (VPMU_SLOT_STATES(slot.config) >> state) & 1) != 0) {
      const uint64_t value = slot.value + events_in(slot.config, instructions, now);
      overflowed |= value >= kRange ? 1U << index : 0;
      slot.value = static_cast<uint32_t>(value % kRange);
      counted = true;
    }
  }
  return counted;
}

void Host::serve() {
  const auto due = [this](uint64_t deadline) { return deadline != 0 && deadline <= now; };
  if (overflowed != 0) {
    const unsigned work = vpmu_cpu_interrupt(cpu(), guest_->state());
    guest_->do_work(work);
    serve_host(work);
  }
  if (due(timer)) {
    serve_host(vpmu_cpu_timer(cpu()));
  }
  if (due(vpmu_vcpu_deadline(guest_->state()))) {
    guest_->do_work(vpmu_vcpu_timer(guest_->state()));
  }
}

vpmu_status Guest::set_policy(const vpmu_policy& policy) {
  Guest* const loaded = host.guest();
  host.switch_to(nullptr);
  policy_ = policy;
  const vpmu_status status = vpmu_vcpu_set_policy(state(), &policy_);
  host.switch_to(loaded);
  return status;
}

void Guest::do_work(unsigned work) {
  if ((work & VPMU_WORK_LINE) != 0) {
    rises_ += !line_ && vpmu_vcpu_line(state()) ? 1 : 0;
    line_ = vpmu_vcpu_line(state());
  }
}

}  // namespace fake
