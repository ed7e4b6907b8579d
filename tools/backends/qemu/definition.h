// SPDX-License-Identifier: MIT
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "policy/policy.h"

namespace vpmuctl {

// The XML of a libvirt QEMU domain, whose <qemu:commandline> may have "-device vpmu".  That
// argument is what the domain starts with, so it is the only record of an assignment.
class QemuDefinition {
 public:
  explicit QemuDefinition(std::string xml);

  bool has_device() const { return !devices_.empty(); }
  std::string device_text() const;

  // Throws Status::kMetadata if the argument is damaged.
  std::optional<Policy> policy() const;

  // What the operator must change before the device can work, if anything.
  std::optional<std::string> obstacle() const;

  // The whole XML with another policy.  Without one, a device that we added goes, and the
  // operator's own stays with its other properties.  A damaged one is replaced.
  std::string with_policy(const std::optional<Policy>& policy) const;

  // A bare domain with the same emulator, machine and CPU, and the device without a policy.
  std::string trial(const std::string& name) const;

 private:
  std::string xml_;
  std::vector<std::string> devices_;
};

}  // namespace vpmuctl
