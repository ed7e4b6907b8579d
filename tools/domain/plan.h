// SPDX-License-Identifier: MIT
#pragma once

#include "host/hypervisor.h"

namespace vpmuctl {

// Makes the whole change or none of it.  The caller has held the HostLock since it found `domain`.
Outcome apply_change(Hypervisor& hypervisor, const Domain& domain, const Change& change);

}  // namespace vpmuctl
