// SPDX-License-Identifier: MIT
#include <algorithm>

#include "backends/qemu/definition.h"
#include "backends/qemu/device.h"
#include "backends/qemu/qemu.h"
#include "base/text.h"

namespace vpmuctl {
namespace {

class DeviceStore final : public Store {
 public:
  explicit DeviceStore(LibvirtDomain domain) : domain_(std::move(domain)) {}

  Stored read() const override {
    const QemuDefinition definition(domain_.xml(Definition::kConfig));
    try {
      return {definition.policy()};
    } catch (const Error& error) {
      return {std::nullopt, error.what(), definition.device_text(), "device"};
    }
  }

  // The definition is read at the last moment, since we replace all of it.
  Step write(const std::optional<Policy>& policy) const override {
    const auto before = std::make_shared<std::string>();
    return {[domain = domain_, policy, before] {
              *before = domain.config_with_secrets();
              domain.redefine(QemuDefinition(*before).with_policy(policy));
            },
            [domain = domain_, before] {
              if (!before->empty() && domain.config_with_secrets() != *before) {
                domain.redefine(*before);
              }
            }};
  }

 private:
  LibvirtDomain domain_;
};

Pmu pmu_at_next_start(const Domain& domain, bool force, Outcome& outcome) {
  try {
    return try_device(*domain.managed);
  } catch (const Error& error) {
    if (error.status() == Status::kNoVpmu || error.status() == Status::kAbiVersion) {
      throw;
    }
    if (!force) {
      throw Error(error.status(), "{}; --force stores the assignment without that trial",
                  error.what());
    }
    outcome.notes.push_back(
        fmt::format("{} may not start with this assignment: {}", domain.label(), error.what()));
    return any_qemu_pmu();
  }
}

void check_against(const Pmu& pmu, const Policy& policy, Outcome& outcome) {
  check_policy(policy, pmu);
  const std::string rotation = fmt::format(
      "the guest sees all {} counters of its {}, and reads estimates while it uses more than {}",
      pmu.counters, quote_if_needed(pmu.guest_version), policy.share());
  if (!pmu.guest_version.empty() && policy.share() < pmu.counters &&
      std::ranges::count(outcome.notes, rotation) == 0) {
    outcome.notes.push_back(rotation);
  }
}

}  // namespace

std::unique_ptr<Store> device_store(const LibvirtDomain& domain) {
  return std::make_unique<DeviceStore>(domain);
}

void review_assignment(const Domain& domain, bool force, Outcome& outcome) {
  if (outcome.scope.live && domain.has_pmu()) {
    const Pmu& pmu = *domain.running->own_pmu;
    check_against(pmu, *outcome.in_force, outcome);
    const auto before = domain.policy_in_force();
    if (pmu.architecture == "sparc" && (!before || before->filtered())) {
      outcome.notes.push_back(fmt::format(
          "Linux on SPARC tests its counters as it boots; if they were closed then, {} needs a "
          "reboot to use them",
          domain.label()));
    }
  }
  if (!outcome.scope.config) {
    return;
  }
  // The emulator first: -icount would be no help to one that lacks the device.
  check_against(pmu_at_next_start(domain, force, outcome), *outcome.next_boot, outcome);
  if (const auto obstacle = QemuDefinition(domain.managed->xml(Definition::kConfig)).obstacle()) {
    throw Error(Status::kDomainState, "{}: {}", domain.label(), *obstacle);
  }
  if (domain.managed->has_saved_image()) {
    outcome.notes.push_back(fmt::format(
        "{} will resume from a saved image; the assignment waits for the start after that",
        domain.label()));
  }
}

}  // namespace vpmuctl
