// SPDX-License-Identifier: MIT
// The tests' port, which fake_pmu.cpp implements.
#pragma once

#define VPMU_ASSERTIONS

#include <vpmu/port.h>
