// SPDX-License-Identifier: MIT
#pragma once

#include <memory>

#include "host/profiler.h"
#include "host/xen.h"

namespace vpmuctl {

std::unique_ptr<Profiler> make_xen_profiler(const XenAccess& access);

}  // namespace vpmuctl
