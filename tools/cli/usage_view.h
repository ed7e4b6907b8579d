// SPDX-License-Identifier: MIT
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "profile/usage.h"

// What stat, top and break print alike.
namespace vpmuctl {

// "1,234,567"
std::string with_commas(uint64_t number);

// Unset if the domain ran, but never with a counter to spare.
std::optional<uint64_t> measured_cycles(const UsageTotals& totals);
std::optional<uint64_t> measured_instructions(const UsageTotals& totals);

std::string ipc_text(const UsageTotals& totals);

// "100%", or "100%/40%" if cycles and instructions differ.
std::string measured_text(const UsageTotals& totals);

Json identity_json(const DomainIdentity& domain);

// `usage` is the growth over an interval.
Json usage_json(const Usage& usage);

// Why some counts cover less than the running time.
std::vector<std::string> usage_notes(const Usage& usage, Hypervisor& hypervisor);

}  // namespace vpmuctl
