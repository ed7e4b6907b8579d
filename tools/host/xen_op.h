// SPDX-License-Identifier: MIT
#pragma once

#include <vpmu-control.h>

#include <initializer_list>

#include "host/xen.h"

// What every use of Xen's control hypercall shares.
namespace vpmuctl {

Error domain_has_gone();

xen_vpmu_op make_op(uint32_t cmd);
xen_vpmu_domain_ref to_abi(const RunningDomain& domain);

// Returns 0, or one of the errno values that are `answers` to this command.  Throws any other.
int call_xen(const XenCall& call, xen_vpmu_op& op, std::initializer_list<int> answers = {});

}  // namespace vpmuctl
