// SPDX-License-Identifier: MIT
#pragma once

#include "base/json.h"
#include "report/profile.h"

namespace vpmuctl {

// The domains, then the `top` functions in which most samples fell.
std::string format_summary(const Profile& profile, size_t top);
Json summary_json(const Profile& profile, size_t top);

}  // namespace vpmuctl
