// SPDX-License-Identifier: MIT
#pragma once

#include <memory>
#include <string>

#include "host/hypervisor.h"

namespace vpmuctl {

bool is_qemu_uri(const std::string& uri);

// The QEMU processes of one libvirt connection, which the first call that needs it opens.
std::unique_ptr<Hypervisor> make_qemu(const std::string& uri);

}  // namespace vpmuctl
