// SPDX-License-Identifier: MIT
// The control hypercall's arguments: mostly sensible, but any bytes can come out.
#pragma once

#include "input.h"
#include "shim.h"

namespace fuzz {

// Few, so that requests meet each other and the domains.
constexpr unsigned kDomainIds = 3;
void some_uuid(Input& in, uint8_t* uuid);

xen_vpmu_op op_of(uint32_t command);

xen_vpmu_filter_op some_filter_request(Input& in);

// `token` is the latest that the sampler gave out.
xen_vpmu_op some_request(Input& in, uint64_t token);

}  // namespace fuzz
