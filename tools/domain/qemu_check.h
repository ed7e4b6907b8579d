// SPDX-License-Identifier: MIT
#pragma once

#include "domain/change.h"

namespace vpmuctl {

// Throws unless a QEMU domain can carry out the outcome's policies in its scope, and may add
// notes.  No hook stands between a config and QEMU, which would not start with a bad one.
void check_for_qemu(const Domain& domain, bool force, Outcome& outcome);

}  // namespace vpmuctl
