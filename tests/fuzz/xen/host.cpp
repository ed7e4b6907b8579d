// SPDX-License-Identifier: MIT
// This stands in for the parts of the glue that need the hardware too: traps and interrupts.
#include "xen/host.h"

#include <algorithm>

#include "input.h"

extern "C" {
#include <glue/counting/extra/extra.h>
#include <glue/profiling/private.h>
#include <glue/profiling/profiler.h>
}

void vpmu_direct_enter(const vcpu* /*v*/) {}
void vpmu_direct_leave(const vcpu* /*v*/) {}
void vpmu_vector_load(const vcpu_vpmu* /*vpmu*/) {}
void vpmu_vector_unload() {}

namespace fuzz {
namespace {

using fake::Level;
using fake::Pmu;

void serve_host(unsigned found, Level level) {
  if ((found & VPMU_INTERRUPT_SAMPLE) != 0) {
    static constexpr uint64_t kAddresses[VPMU_MAX_FRAMES] = {};
    const domain& d = *this_cpu(running_vcpu)->domain;
    vpmu_sample sample{};
    sample.addresses = kAddresses;
    sample.frames[VPMU_MODE_HYPERVISOR] = level == Level::kHypervisor ? 1 : 0;
    if (d.arch.watch != nullptr) {
      sample.uuid = d.handle;
      sample.serial = d.arch.watch->guest.serial;
      sample.frames[level == Level::kUser ? VPMU_MODE_USER : VPMU_MODE_KERNEL] = 100;
    }
    vpmu_sampler_record(this_cpu(vpmu_cpu), &sample);
  }
  if ((found & VPMU_INTERRUPT_ALARM) != 0) {
    vpmu_watch_again();
  }
}

bool may_run(const vcpu& v) {
  return v.pause_count == 0 && v.domain->controller_pause_count == 0 && !v.domain->is_dying;
}

}  // namespace

XenHost::XenHost(const std::optional<fake::Part>& part) {
  the = this;
  restore_statics();
  Pmu::now = 1;
  idle_domain_.domain_id = 0x7fff;
  for (cpu_ = 0; cpu_ < NR_CPUS; ++cpu_) {
    cpus_[cpu_] = std::make_unique<fake::Cpu>(part.value_or(fake::Part{}));
    this_cpu(vpmu_cpu) = part ? cpus_[cpu_]->enter() : nullptr;
    idle_[cpu_].domain = &idle_domain_;
    this_cpu(running_vcpu) = &idle_[cpu_];
  }
  enter(0);
  link_domains();
  vpmu_ignores_absent = part && part->version == fake::kV3 && part->counters == 2;
  vpmu_service = {part ? &cpus_[0]->host() : nullptr, !vpmu_ignores_absent, true};
  if (part) {
    // It waits for the clock.
    cpus_[0]->pmu().before_access = [] { ++Pmu::now; };
    vpmu_profiler_init();
    cpus_[0]->pmu().before_access = [] {};
  }
}

domain* XenHost::find(uint16_t id) { return domains_.contains(id) ? &domains_.at(id) : nullptr; }

domain* XenHost::create(uint16_t id, const xen_domctl_createdomain& config, unsigned vcpus,
                        bool wide) {
  Domain& d = domains_[id];
  d.storage.resize(vcpus);
  d.vcpus = d.storage.data();
  d.max_vcpus = vcpus;
  d.domain_id = id;
  d.is_64bit = wide;
  d.options = config.flags;
  std::copy_n(config.handle, sizeof d.handle, d.handle);
  require(vpmu_domain_create(&d, &config) == 0, "a domain can be created with its assignment");
  for (vcpu& v : d.storage) {
    v.domain = &d;
    v.next_in_list = &v == &d.storage.back() ? nullptr : &v + 1;
    require(vpmu_vcpu_create(&v) == 0, "a vCPU can be created with its domain's policy");
  }
  link_domains();
  return &d;
}

void XenHost::destroy(domain& d) {
  for (vcpu& v : domains_.at(d.domain_id).storage) {
    deschedule(v);
    vpmu_vcpu_destroy(&v);
  }
  vpmu_domain_destroy(&d);
  domains_.erase(uint16_t{d.domain_id});
  link_domains();
}

void XenHost::link_domains() {
  domain** link = &domain_list;
  for (auto& [id, d] : domains_) {
    *link = &d;
    link = &d.next_in_list;
  }
  *link = nullptr;
}

void XenHost::enter(unsigned cpu) {
  cpu_ = cpu;
  cpus_.at(cpu)->enter();
}

void XenHost::switch_to(vcpu* next) {
  if (next == nullptr || !may_run(*next)) {
    next = &idle_.at(cpu_);
  }
  deschedule(*next);
  vcpu*& running = this_cpu(running_vcpu);
  vpmu_ctxt_switch_from(running);
  running->is_running = false;
  running = next;
  next->is_running = next->domain != &idle_domain_;
  next->processor = cpu_;
  next->pause_flags = 0;
  vpmu_ctxt_switch_to(next);
}

void XenHost::deschedule(vcpu& v) {
  if (v.is_running) {
    const unsigned here = cpu_;
    enter(v.processor);
    switch_to(nullptr);
    enter(here);
  }
}

void XenHost::write_register(fake::Register reg, uint64_t value) {
  vcpu* v = this_cpu(running_vcpu);
  if (v->arch.vpmu == nullptr) {
    return;
  }
  if (!v->arch.vpmu_awake) {
    vpmu_load(v);
  }
  vpmu_do_work(v, vpmu_arm_sysreg(v->arch.vpmu->state, reg.sysreg(false), false, &value));
}

void XenHost::serve(Level level) {
  vcpu* v = this_cpu(running_vcpu);
  Pmu& pmu = *Pmu::current;
  if (pmu.interrupting()) {
    const vcpu_vpmu* vpmu = v->arch.vpmu;
    const unsigned work = vpmu_cpu_interrupt(
        this_cpu(vpmu_cpu), vpmu != nullptr && vpmu->loaded ? vpmu->state : nullptr);
    vpmu_do_work(v, work);
    serve_host(work, level);
  }
  if (pmu.timer != 0 && pmu.timer <= Pmu::now) {
    pmu.timer = 0;
    serve_host(vpmu_cpu_timer(this_cpu(vpmu_cpu)), level);
  }
  run_timers();
  if (!may_run(*v)) {
    switch_to(nullptr);
  }
}

void XenHost::run_timers() {
  const unsigned here = cpu_;
  for (timer* timer : timers) {
    if (timer_is_active(timer) && timer->expires <= NOW()) {
      stop_timer(timer);
      enter(timer->cpu);
      timer->function(timer->data);
    }
  }
  enter(here);
}

void XenHost::run(Level level, uint64_t ticks) {
  constexpr unsigned kMostInterrupts = 32;
  for (unsigned i = 0; i < kMostInterrupts && ticks != 0; ++i) {
    level = this_cpu(running_vcpu)->is_running ? level : Level::kHypervisor;
    Pmu& pmu = *Pmu::current;
    uint64_t step = std::min(ticks, pmu.until_overflow(level));
    step = pmu.timer > Pmu::now ? std::min(step, pmu.timer - Pmu::now) : step;
    pmu.count(level, step);
    Pmu::now += step;
    ticks -= step;
    serve(level);
  }
}

void XenHost::sleep(uint64_t ticks) {
  Pmu::now += ticks;
  run_timers();
}

}  // namespace fuzz
