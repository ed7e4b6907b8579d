// SPDX-License-Identifier: MIT
// The tests' port, which fake_bank.cpp implements.
#pragma once

#define VPMU_ASSERTIONS

#include <vpmu/port.h>
