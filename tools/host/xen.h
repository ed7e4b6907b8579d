// SPDX-License-Identifier: MIT
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "host/hypervisor.h"

struct xen_vpmu_op;

namespace vpmuctl {

// Makes the control hypercall, and returns 0 or an errno value.  If the command has
// XEN_VPMU_WITH_FILTER, the argument is the start of a xen_vpmu_filter_op.
using XenCall = std::function<int(xen_vpmu_op&)>;

inline constexpr size_t kXenFrameSize = 4096;

// The ways into Xen, which tests replace.
struct XenAccess {
  XenCall call;
  // Maps consecutive frames of Xen's own memory for as long as the result lives, or throws.
  std::function<std::shared_ptr<void>(uint64_t first, size_t frames, bool writable)> map;
  // A node of xenstore, if there is one and xenstored runs.
  std::function<std::optional<std::string>(const std::string& path)> read;
};

// Through the privcmd device, which the first call opens.
XenAccess privcmd_access();

std::unique_ptr<Hypervisor> make_xen(const XenAccess& access);

}  // namespace vpmuctl
