// SPDX-License-Identifier: MIT
#pragma once

#include <vector>

#include "backends/qemu/monitor.h"
#include "host/hypervisor.h"

// Finding the vpmu device of QEMU's domains, and what it is.
namespace vpmuctl {

// What every such device has in common, with limits that no real one exceeds.
Pmu any_qemu_pmu();

// By its definition.  libvirt marks a domain as tainted once its monitor has been used, so the
// others are never asked.
bool has_device(const LibvirtDomain& running);

// Throws if the device's commands are not our version.
RunningDomain query_device(const Monitor& monitor);

// Throws if it has stopped.
Monitor monitor_of(const Libvirt& libvirt, const RunningDomain& domain);

// Of every running domain that has the device, in order of id.
std::vector<Monitor> device_monitors(const Libvirt& libvirt);

// The PMU that a domain would have at its next start, found by starting a bare, paused one like
// it.  Throws Status::kNoVpmu if QEMU refuses the device, and something else if that is not known.
Pmu try_device(const LibvirtDomain& domain);

}  // namespace vpmuctl
