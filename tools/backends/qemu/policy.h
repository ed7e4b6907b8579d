// SPDX-License-Identifier: MIT
#pragma once

#include "base/json.h"
#include "policy/policy.h"

// A policy as QEMU spells it, both in its monitor and among the properties of "-device vpmu".
namespace vpmuctl {

const EventCatalog& qemu_events();

Json qemu_policy_json(const Policy& policy);
Policy read_qemu_policy(const JsonField& object);

// The object's other members.
Json without_qemu_policy(Json object);

}  // namespace vpmuctl
