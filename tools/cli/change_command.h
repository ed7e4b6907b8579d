// SPDX-License-Identifier: MIT
#pragma once

#include "cli/command.h"

// What assign and release have in common.
namespace vpmuctl {

// DOMAIN, then `own`, then the flags that say what to change.
std::vector<Parameter> change_parameters(std::vector<Parameter> own);

// Carries out the edit, or releases if there is none.
Report run_change(const Environment& environment, const Arguments& arguments,
                  const std::optional<Edit>& edit);

}  // namespace vpmuctl
