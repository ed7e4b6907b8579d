// SPDX-License-Identifier: MIT
#pragma once

#include <functional>
#include <memory>

#include "host/profiler.h"
#include "host/qemu_monitor.h"

namespace vpmuctl {

std::unique_ptr<Profiler> make_qemu_profiler(std::function<Libvirt()> connection);

// One domain's sampler, whose samples all count as those of `cpu`.
std::unique_ptr<Sampler> make_qemu_sampler(Monitor monitor, uint32_t cpu);

}  // namespace vpmuctl
