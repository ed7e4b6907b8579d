// SPDX-License-Identifier: MIT
// The PMU's registers: where each is encoded, and who may use it.
#pragma once

#include "arm/layout.hpp"

namespace vpmu::arm {

enum class Register : uint8_t {
  kNone,
  kControl,
  kEnableSet,
  kEnableClear,
  kOverflowClear,
  kOverflowSet,
  kIncrement,
  kSelect,
  kEvents0,
  kEvents1,
  kEvents2,
  kEvents3,
  kUserEnable,
  kInterruptSet,
  kInterruptClear,
  kMachine,
  kCycles,
  kSelectedType,
  kSelectedCount,
  kType,
  kCount,
};

// Who may read, or write, a register: the kernel, and EL0 under any of the PMUSERENR bits given.
namespace access {
constexpr uint8_t kNobody = 0;
constexpr uint8_t kKernel = 0x10;
constexpr uint8_t kAnyone = kKernel | 0x20;
constexpr uint8_t kEN = kKernel | userenr::kEN;
constexpr uint8_t kER = kEN | userenr::kER;
constexpr uint8_t kCR = kEN | userenr::kCR;
constexpr uint8_t kSW = kEN | userenr::kSW;
}  // namespace access

// op1 in AArch64. In AArch32 it is always 0.
namespace op1 {
constexpr uint8_t kEl1 = 0;
constexpr uint8_t kEl0 = 3;
constexpr uint8_t kAArch32Only = 0xff;
}  // namespace op1

struct RegisterInfo {
  Register name = Register::kNone;
  uint8_t op1 = op1::kAArch32Only;
  uint8_t read = access::kNobody;
  uint8_t write = access::kNobody;
};

// CRn = 9, at the same CRm and op2 in both instruction sets.
struct RegisterRow {
  uint8_t crm;
  uint8_t op2;
  RegisterInfo info;
};

// clang-format off
constexpr RegisterRow kRegisterRows[] = {
  {12, 0, {Register::kControl,        op1::kEl0,         access::kEN,     access::kEN}},      // PMCR
  {12, 1, {Register::kEnableSet,      op1::kEl0,         access::kEN,     access::kEN}},      // PMCNTENSET
  {12, 2, {Register::kEnableClear,    op1::kEl0,         access::kEN,     access::kEN}},      // PMCNTENCLR
  {12, 3, {Register::kOverflowClear,  op1::kEl0,         access::kEN,     access::kEN}},      // PMOVSCLR
  {12, 4, {Register::kIncrement,      op1::kEl0,         access::kNobody, access::kSW}},      // PMSWINC
  {12, 5, {Register::kSelect,         op1::kEl0,         access::kER,     access::kER}},      // PMSELR
  {12, 6, {Register::kEvents0,        op1::kEl0,         access::kEN,     access::kNobody}},  // PMCEID0
  {12, 7, {Register::kEvents1,        op1::kEl0,         access::kEN,     access::kNobody}},  // PMCEID1
  {13, 0, {Register::kCycles,         op1::kEl0,         access::kCR,     access::kEN}},      // PMCCNTR
  {13, 1, {Register::kSelectedType,   op1::kEl0,         access::kEN,     access::kEN}},      // PMXEVTYPER
  {13, 2, {Register::kSelectedCount,  op1::kEl0,         access::kER,     access::kEN}},      // PMXEVCNTR
  {14, 0, {Register::kUserEnable,     op1::kEl0,         access::kAnyone, access::kKernel}},  // PMUSERENR
  {14, 1, {Register::kInterruptSet,   op1::kEl1,         access::kKernel, access::kKernel}},  // PMINTENSET
  {14, 2, {Register::kInterruptClear, op1::kEl1,         access::kKernel, access::kKernel}},  // PMINTENCLR
  {14, 3, {Register::kOverflowSet,    op1::kEl0,         access::kEN,     access::kEN}},      // PMOVSSET
  {14, 4, {Register::kEvents2,        op1::kAArch32Only, access::kEN,     access::kNobody}},  // PMCEID2
  {14, 5, {Register::kEvents3,        op1::kAArch32Only, access::kEN,     access::kNobody}},  // PMCEID3
  {14, 6, {Register::kMachine,        op1::kEl1,         access::kKernel, access::kNobody}},  // PMMIR
};
// clang-format on

// CRn = 14, with the counter's number in CRm and op2. Type 31 is PMCCFILTR.
constexpr RegisterInfo kCountInfo{Register::kCount, op1::kEl0, access::kER, access::kEN};
constexpr RegisterInfo kTypeInfo{Register::kType, op1::kEl0, access::kEN, access::kEN};

// Both groups number their registers by the low two bits of CRm, then op2.
constexpr unsigned position(unsigned crm, unsigned op2) { return (crm & 3) << 3 | op2; }

struct RegisterTable {
  RegisterInfo at[32];
};

constexpr RegisterTable kRegisters = [] {
  RegisterTable table;
  for (const RegisterRow& row : kRegisterRows) {
    table.at[position(row.crm, row.op2)] = row.info;
  }
  return table;
}();

}  // namespace vpmu::arm
