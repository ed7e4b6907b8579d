// SPDX-License-Identifier: MIT
#pragma once

#include <functional>
#include <memory>

#include "host/hypervisor.h"

struct xen_vpmu_op;

namespace vpmuctl {

// Makes the control hypercall, and returns 0 or an errno value.
using XenCall = std::function<int(xen_vpmu_op&)>;

// Through the privcmd device, which the first call opens.
XenCall privcmd_call();

std::unique_ptr<Hypervisor> make_xen(XenCall call);

}  // namespace vpmuctl
