// SPDX-License-Identifier: MIT
#pragma once

#include "base/error.h"
#include "report/profile.h"

namespace fuzz {

// Writes it in every format, and requires that each is well formed.
void check_outputs(const vpmuctl::Profile& profile);

// Requires one line that names the input, and is safe to print.
void check_refusal(const vpmuctl::Error& error, std::string_view name);

}  // namespace fuzz
