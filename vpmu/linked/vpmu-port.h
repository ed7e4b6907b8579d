// SPDX-License-Identifier: MIT
// The port of the ready-built libraries: plain functions, which their user defines.
#pragma once

#include <vpmu/port.h>
