// SPDX-License-Identifier: MIT
// The part of the sun4v hypervisor's interface that the monitor and the guest use.
#pragma once

#define FAST_TRAP 0x80
#define FAST_CPU_YIELD 0x12
#define FAST_GETCHAR 0x60
#define FAST_PUTCHAR 0x61
#define FAST_NIAGARA1_GETPERF 0x100
#define FAST_NIAGARA1_SETPERF 0x101
#define FAST_NIAGARA2_GETPERF 0x104
#define FAST_NIAGARA2_SETPERF 0x105

#define CORE_TRAP 0xff
#define CORE_SET_VERSION 0
#define CORE_GET_VERSION 3

#define GROUP_NIAGARA1 0x200
#define GROUP_NIAGARA2 0x202

#define H_EOK 0
#define H_EINVAL 6
#define H_EBADTRAP 7
#define H_EWOULDBLOCK 9
#define H_ENOACCESS 10
#define H_ENOTSUPPORTED 13

#define PSTATE_IE 2
#define PSTATE_PRIV 4
#define TSTATE_PSTATE_SHIFT 8

// The monitor spends three times this many instructions on a yield.
#define YIELD_TURNS 100000
