/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The library's view of QEMU: a bank in memory, which counting/vcpu.c feeds. */
#include "vpmu/soft-bank-accessors.h"
