// SPDX-License-Identifier: MIT
#include "domain/change.h"

#include "base/error.h"
#include "base/text.h"
#include "domain/qemu_check.h"

namespace vpmuctl {
namespace {

const char* boot_setting(const Domain& domain) {
  return domain.running->id == 0 ? "Xen's boot option dom0_vpmu=N"
                                 : "the property vpmu-counters of its device-tree node";
}

Scope resolve_scope(const Domain& domain, Scope scope) {
  if (!scope.live && !scope.config) {
    scope.live = domain.running || !domain.config;
    scope.config = !scope.live;
  }
  if (scope.live) {
    domain.require_running();
  }
  if (scope.config && domain.made_at_host_boot()) {
    throw Error(Status::kDomainState, "{} has no config: its counters come from {}", domain.label(),
                boot_setting(domain));
  }
  if (scope.config && !domain.config) {
    throw Error(Status::kDomainState, "{} is transient and has no config; leave out --config",
                domain.label());
  }
  return scope;
}

const char* mode_setting(const Domain& domain) {
  return domain.running->id == 0 ? "a change of Xen's boot option dom0_vpmu=N[,direct]"
                                 : "a change of the property vpmu-direct of its device-tree node";
}

// The options that shaped `before` and that `after` leaves out.
std::set<std::string> dropped_options(const Policy& before, const Policy& after,
                                      std::optional<uint64_t> default_rate) {
  std::set<std::string> options;
  if (before.rotates() && !after.physical) {
    options.insert("--physical");
  }
  if (before.filtered() && !after.filtered()) {
    options.insert(std::string("--") + before.filter_name());
  }
  if (before.max_irq_rate && before.max_irq_rate != default_rate && !after.max_irq_rate) {
    options.insert("--max-irq-rate");
  }
  return options;
}

// Works out the steps and the notes without changing anything.
class Plan {
 public:
  Plan(Hypervisor& hypervisor, const Domain& domain, const Change& change)
      : hypervisor_(hypervisor), domain_(domain), change_(change), label_(domain.label()) {
    outcome_.scope = resolve_scope(domain, change.scope);
    outcome_.in_force = domain.policy_in_force();
    if (outcome_.scope.config) {
      plan_store(*domain.config, change.policy);
    }
    if (outcome_.scope.live && domain.live) {
      plan_store(*domain.live, live_record());
    }
    if (domain.next_boot() != nullptr && !reaches_next_boot_) {
      const Stored stored = domain.next_boot()->read();
      outcome_.next_boot = stored.policy;
      if (stored.problem) {
        note("{} will not start again: {}", label_, *stored.problem);
      }
    }
    // The running domain comes last, since its statistics would not survive an undo.
    if (change.policy) {
      plan_assign(*change.policy);
    } else {
      plan_release();
    }
  }

  Outcome carry_out() {
    apply_all(steps_);
    // Only a write shows whether a transient domain's two definitions are one.
    if (domain_.reboot) {
      const auto actual = domain_.reboot->read().policy;
      if (actual != outcome_.next_boot) {
        outcome_.next_boot = actual;
        note(
            "however, libvirt would reboot {} as it was before it was undefined; define it again "
            "and use --config",
            label_);
      }
    }
    return outcome_;
  }

 private:
  template <typename... Args>
  void note(fmt::format_string<Args...> format, Args&&... args) {
    outcome_.notes.push_back(fmt::format(format, std::forward<Args>(args)...));
  }

  // A transient domain reboots from its live metadata, so that must hold what was asked for.  Any
  // other's describes what is in force.
  std::optional<Policy> live_record() const {
    if (!change_.policy || !domain_.config) {
      return change_.policy;
    }
    if (!domain_.has_pmu()) {
      return std::nullopt;
    }
    return fit_to_running(*change_.policy, domain_.running->policy);
  }

  void plan_store(const Store& store, const std::optional<Policy>& policy) {
    if (!change_.force) {
      domain_.require_readable(&store);
    }
    const Stored stored = store.read();
    if (stored.problem) {
      note("discarded the {} {}", domain_.process ? "device" : "metadata",
           quote(stored.unreadable_text));
    }
    if (stored.policy) {
      replaced_.push_back(*stored.policy);
    }
    if (policy || !stored.empty()) {
      steps_.push_back(store.write(policy));
    }
    if (&store == domain_.config.get() || !domain_.config) {
      reaches_next_boot_ = true;
      outcome_.next_boot = policy;
      was_to_boot_direct_ = stored.policy && stored.policy->direct;
    }
  }

  const char* next_boot() const { return domain_.process ? "start" : "boot"; }
  const char* life_ends() const { return domain_.process ? "stops" : "stops or reboots"; }

  void plan_assign(const Policy& wanted) {
    if (domain_.process) {
      check_for_qemu(domain_, change_, outcome_);
    }
    outcome_.needs_boot = domain_.running.has_value();
    if (outcome_.scope.live && domain_.has_pmu()) {
      plan_live_policy(wanted);
    } else if (domain_.running && domain_.process) {
      note("{} is running; the assignment waits until it is shut down and started{}", label_,
           domain_.has_pmu() ? ", or given again with --live" : "");
    } else if (outcome_.scope.live && !reaches_next_boot_) {
      throw Error(Status::kDomainState, "{} booted without a PMU; {}", label_, how_to_get_count());
    } else if (outcome_.scope.live) {
      note("{} booted without a PMU; the assignment waits for its next boot", label_);
    } else if (domain_.running) {
      note("{} is running; the assignment waits for its next boot", label_);
    }
    if (outcome_.scope.config && !domain_.name) {
      note("this is not a libvirt domain; the assignment lasts until the host restarts");
    }
    const auto default_rate = hypervisor_.default_irq_rate(domain_.running);
    std::set<std::string> dropped;
    for (const Policy& before : replaced_) {
      dropped.merge(dropped_options(before, wanted, default_rate));
    }
    // Unlike the others, this one can't be dropped from a running guest.
    if (was_to_boot_direct_ && !wanted.direct) {
      dropped.insert("--direct");
    }
    for (const std::string& option : dropped) {
      note("the earlier {} was left out, so it is dropped", option);
    }
  }

  void plan_live_policy(const Policy& wanted) {
    const RunningDomain& running = *domain_.running;
    if (running.policy.direct && wanted.rotates() && !reaches_next_boot_) {
      throw Error(Status::kDomainState, "{} runs in direct mode, which cannot rotate counters; {}",
                  label_, how_to_get_mode());
    }
    const Policy fitted = running.own_pmu ? wanted : fit_to_running(wanted, running.policy);
    steps_.push_back({[this, fitted] { hypervisor_.set_policy(*domain_.running, fitted); }, {}});
    outcome_.in_force = fitted;
    if (running.state == PmuState::kActive) {
      replaced_.push_back(running.policy);
    }
    note_what_waits(wanted, fitted);
  }

  void note_what_waits(const Policy& wanted, const Policy& fitted) {
    const std::optional<Policy>& next = outcome_.next_boot;
    const bool new_count = wanted.counters != fitted.counters;
    const bool new_mode = !domain_.running->keeps_mode_under(wanted);
    outcome_.needs_boot = new_count || new_mode;
    if (new_count) {
      const bool waits = next && next->counters == wanted.counters;
      note("{} keeps the {} that it booted with; {}", label_, count_of(fitted.counters, "counter"),
           waits ? "the new count waits for its next boot" : how_to_get_count());
    }
    if (new_mode) {
      const bool waits = next && next->direct == wanted.direct;
      note("{} keeps the {} mode that it booted in; {}", label_,
           fitted.direct ? "direct" : "trapped",
           waits ? "the new mode waits for its next boot" : how_to_get_mode());
    }
    if (const auto reason = domain_.why_trapped(wanted)) {
      outcome_.notes.push_back(*reason);
    }
    if (!outcome_.needs_boot && domain_.config && next != wanted) {
      note("this lasts until {} {}; add --config to keep it", label_, life_ends());
    }
  }

  std::string how_to_get_mode() const {
    if (domain_.made_at_host_boot()) {
      return fmt::format("a new mode needs {} and the host's next boot", mode_setting(domain_));
    }
    return "a new mode waits for its next boot, which needs it stored with --config";
  }

  std::string how_to_get_count() const {
    if (domain_.made_at_host_boot()) {
      return fmt::format("a new count needs {} and the host's next boot", boot_setting(domain_));
    }
    return "a new count waits for its next boot, which needs it stored with --config";
  }

  void plan_release() {
    // Left by an assign from before libvirt knew the UUID.  It would still serve xl.
    SharedHost* host = hypervisor_.shared();
    if (host != nullptr && domain_.name && !domain_.running && host->assignment(domain_.uuid)) {
      steps_.push_back(table_store(*host, domain_.uuid)->write(std::nullopt));
    }
    if (outcome_.scope.live && outcome_.in_force) {
      steps_.push_back({[this] { hypervisor_.release(*domain_.running); }, {}});
      outcome_.in_force.reset();
    }
    if (steps_.empty()) {
      note("there was nothing to release");
    }
    if (outcome_.in_force) {
      note("{} keeps its counters until it {}; add --live to take them now", label_, life_ends());
    }
    if (outcome_.next_boot) {
      note("{} gets counters again at its next {}; add --config to prevent that", label_,
           next_boot());
    }
  }

  Hypervisor& hypervisor_;
  const Domain& domain_;
  const Change& change_;
  const std::string label_;
  std::vector<Step> steps_;
  std::vector<Policy> replaced_;
  bool reaches_next_boot_ = false;
  bool was_to_boot_direct_ = false;
  Outcome outcome_;
};

}  // namespace

Outcome apply_change(Hypervisor& hypervisor, const Domain& domain, const Change& change) {
  return Plan(hypervisor, domain, change).carry_out();
}

}  // namespace vpmuctl
