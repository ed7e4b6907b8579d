// SPDX-License-Identifier: MIT
// The functions of shim.h. Each requires what Xen's own would assert, or would deadlock without.
#include <algorithm>

#include "input.h"
#include "xen/host.h"

using fuzz::require;
using fuzz::XenHost;

DEFINE_PER_CPU(vcpu*, running_vcpu);
domain* domain_list;
int things_held;

const void* memchr_inv(const void* bytes, int value, size_t size) {
  const auto* first = static_cast<const uint8_t*>(bytes);
  const auto* other = std::find_if(first, first + size, [=](int byte) { return byte != value; });
  return other == first + size ? nullptr : other;
}

void* xzalloc_bytes(size_t size) { return XenHost::the->heap.allocate(size); }
void xfree(void* memory) { XenHost::the->heap.release(memory); }

void* alloc_xenheap_pages(unsigned order, unsigned /*flags*/) {
  return XenHost::the->heap.allocate_pages(order);
}

void free_xenheap_pages(void* pages, unsigned order) {
  XenHost::the->heap.release_pages(pages, order);
}

page_info* virt_to_page(const void* pages) { return XenHost::the->heap.info_of(pages); }

bool read_guest(void* to, const guest_buffer* from, size_t offset, size_t size) {
  const size_t rest = from->size - std::min(offset, from->size);
  memcpy(to, static_cast<const char*>(from->bytes) + from->size - rest, std::min(size, rest));
  return size > rest;
}

bool write_guest(const guest_buffer* to, const void* from, size_t size) {
  memcpy(to->bytes, from, to->writable ? std::min(size, to->size) : 0);
  return !to->writable || size > to->size;
}

unsigned smp_processor_id() { return XenHost::the->cpu(); }

bool mask_interrupts(bool masked) {
  return std::exchange(XenHost::the->masked.at(smp_processor_id()), masked);
}

void on_selected_cpus(const cpumask_t* cpus, void (*function)(void*), void* data, int /*wait*/) {
  const unsigned here = smp_processor_id();
  require(!XenHost::the->masked.at(here), "no CPU waits for another with interrupts masked");
  for (unsigned cpu = 0; cpu < NR_CPUS; ++cpu) {
    if (test_bit(cpu, cpus) != 0) {
      XenHost::the->enter(cpu);
      function(data);
    }
  }
  XenHost::the->enter(here);
}

void on_each_cpu(void (*function)(void*), void* data, int wait) {
  const cpumask_t all = ~0UL;
  on_selected_cpus(&all, function, data, wait);
}

void spin_lock(spinlock_t* lock) {
  require(!std::exchange(*lock, true), "a lock is not taken twice");
  ++things_held;
}

void spin_unlock(spinlock_t* lock) {
  require(std::exchange(*lock, false), "only a lock that is held is released");
  --things_held;
}

bool domctl_lock_acquire() {
  if (XenHost::the->domctl_lock) {
    return false;
  }
  spin_lock(&XenHost::the->domctl_lock);
  return true;
}

void domctl_lock_release() { spin_unlock(&XenHost::the->domctl_lock); }

uint64_t get_cycles() { return fake::Pmu::now; }

void init_timer(timer* timer, void (*function)(void*), void* data, unsigned cpu) {
  *timer = {function, data, cpu, 0};
  XenHost::the->timers.push_back(timer);
}

void kill_timer(timer* timer) { std::erase(XenHost::the->timers, timer); }

domain* rcu_lock_domain_by_id(uint16_t id) {
  domain* d = XenHost::the->find(id);
  things_held += d != nullptr ? 1 : 0;
  return d;
}

int ask_xsm(unsigned hook) {
  const bool refused = (XenHost::the->refused_hooks & hook) != 0;
  XenHost::the->was_refused |= refused;
  return refused ? -EACCES : 0;
}

void vcpu_pause(vcpu* v) {
  require(v != this_cpu(running_vcpu), "no vCPU waits for itself to stop");
  ++things_held;
  ++v->pause_count;
  XenHost::the->deschedule(*v);
}

void vcpu_unpause(vcpu* v) {
  require(v->pause_count-- != 0, "only a vCPU that was paused is unpaused");
  --things_held;
}

void domain_unpause_by_systemcontroller(domain* d) {
  require(d->controller_pause_count-- != 0, "only a domain that a breakpoint paused is unpaused");
}

// No scheduler runs here, so no vCPU is ever in a grace.
extern "C" void vpmu_grace_finished(vcpu* /*v*/) { abort(); }
extern "C" void vpmu_grace_cut_short(vcpu* /*v*/) { abort(); }

int xsm_sysctl(xsm_default_t /*action*/, const xen_sysctl* /*op*/) { return ask_xsm(HOOK_SYSCTL); }

int xsm_domctl(xsm_default_t /*action*/, domain* /*d*/, xen_domctl* /*op*/) {
  return ask_xsm(HOOK_DOMCTL);
}
