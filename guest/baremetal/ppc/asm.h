// SPDX-License-Identifier: MIT
// What the assembly files need to serve both widths.
#pragma once

// clang-format off
#ifdef __powerpc64__
#define WORD 8
#define LOAD ld
#define STORE std
#define PUSH stdu
#define RETURN_FROM_INTERRUPT rfid
#else
#define WORD 4
#define LOAD lwz
#define STORE stw
#define PUSH stwu
#define RETURN_FROM_INTERRUPT rfi
#endif

#define ADDRESS(reg, symbol) lis reg, symbol@ha; addi reg, reg, symbol@l
#define GLOBAL(name) .globl name; name:
// clang-format on
