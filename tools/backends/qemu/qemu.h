// SPDX-License-Identifier: MIT
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "backends/qemu/monitor.h"
#include "host/profiler.h"

namespace vpmuctl {

// The QEMU processes of one libvirt connection, which the first call that needs it opens.
std::unique_ptr<Hypervisor> make_qemu(const std::string& uri);
std::unique_ptr<Profiler> make_qemu_profiler(std::function<Libvirt()> connection);

// One domain's sampler, whose samples all count as those of `cpu`.
std::unique_ptr<Sampler> make_qemu_sampler(Monitor monitor, uint32_t cpu);

// The "-device vpmu" of a domain's persistent definition.
std::unique_ptr<Store> device_store(const LibvirtDomain& domain);

// Throws unless the domain can carry out the outcome's policies in its scope, and may add notes.
// No hook stands between a config and QEMU, which would not start with a bad one.
void review_assignment(const Domain& domain, bool force, Outcome& outcome);

}  // namespace vpmuctl
