// SPDX-License-Identifier: MIT
#pragma once

namespace vpmuctl {

// Destroying a JSON value allocates, and what a destructor throws can't be caught.  After this
// call, a lack of memory there ends the program with an error line and Status::kFailed.
void explain_fatal_lack_of_memory();

}  // namespace vpmuctl
