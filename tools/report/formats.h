// SPDX-License-Identifier: MIT
#pragma once

#include <string>

#include "base/json.h"
#include "report/profile.h"

namespace vpmuctl {

// The domains, then the `top` functions in which most samples fell.
std::string format_summary(const Profile& profile, size_t top);
Json summary_json(const Profile& profile, size_t top);

// A line for each stack: its domain and functions between semicolons, then its events.
std::string format_folded(const Profile& profile);

// pprof's protocol buffer, compressed.
std::string format_pprof(const Profile& profile);

// An SVG image that also zooms and searches, where its script may run.
std::string format_flame_graph(const Profile& profile);

}  // namespace vpmuctl
