// SPDX-License-Identifier: MIT
// What differs between the CPUs. Of their events, only those that the bank measures are listed.
#pragma once

#include "ppc/model.hpp"

namespace vpmu::ppc {
namespace models {

inline constexpr uint64_t kAll64 = ones(64);
inline constexpr uint8_t kNone = VPMU_EVENT_NONE;
inline constexpr uint8_t kCycles = VPMU_EVENT_CYCLES;
inline constexpr uint8_t kInstructions = VPMU_EVENT_INSTRUCTIONS;
inline constexpr uint8_t kTimeBase = VPMU_EVENT_TIME_BASE;

// G3 and G4.
inline constexpr uint16_t k750Versions[] = {0x0008, 0x7000, 0x7002};
inline constexpr uint16_t k7400Versions[] = {0x000c, 0x800c};
inline constexpr uint16_t k7450Versions[] = {0x8000, 0x8001, 0x8002, 0x8003, 0x8004};
inline constexpr RegisterRun k750Registers[] = {
    {952, kMmcr0},
    {953, kPmc, ones(32), 2},
    {955, kSiar},
    {956, kMmcr1, 0xffc00000},
    {957, kPmc + 2, ones(32), 2},
};
inline constexpr RegisterRun k7400Registers[] = {
    {944, kMmcr2, mmcr2::kThresholdTimes32},
    {952, kMmcr0},
    {953, kPmc, ones(32), 2},
    {955, kSiar},
    {956, kMmcr1, 0xffc00000},
    {957, kPmc + 2, ones(32), 2},
};
inline constexpr RegisterRun k7450Registers[] = {
    {944, kMmcr2, mmcr2::kThresholdTimes32},
    {945, kPmc + 4, ones(32), 2},
    {952, kMmcr0},
    {953, kPmc, ones(32), 2},
    {955, kSiar},
    {956, kMmcr1, 0xfffff800},
    {957, kPmc + 2, ones(32), 2},
};
inline constexpr SelectField kClassicSelects[] = {
    {kMmcr0, {12, 6}},  {kMmcr0, {5, 0}},   {kMmcr1, {31, 27}},
    {kMmcr1, {26, 22}}, {kMmcr1, {21, 17}}, {kMmcr1, {16, 11}},
};
inline constexpr EventCode kClassicEvents[] = {
    {0, 0x3f, kNone}, {1, 0x3f, kCycles}, {2, 0x0f, kInstructions}, {3, 0x0f, kTimeBase}};

// G5.
inline constexpr uint16_t k970Versions[] = {0x0039, 0x003c, 0x0044, 0x0045};
inline constexpr RegisterRun k970Registers[] = {
    {786, kMmcra, kAll64}, {787, kPmc, ones(32), 8}, {795, kMmcr0},
    {796, kSiar, kAll64},  {797, kSdar, kAll64},     {798, kMmcr1, kAll64},
};
inline constexpr SelectField k970Selects[] = {
    {kMmcr0, {12, 8}},  {kMmcr0, {5, 1}},   {kMmcr1, {31, 27}}, {kMmcr1, {26, 22}},
    {kMmcr1, {21, 17}}, {kMmcr1, {16, 12}}, {kMmcr1, {11, 7}},  {kMmcr1, {6, 2}},
};
inline constexpr EventCode k970Events[] = {
    {0x08, 0xff, kNone},   {0x0f, 0xff, kCycles},   {0x09, 0xff, kInstructions},
    {0x05, 0x01, kCycles}, {0x05, 0x80, kTimeBase},
};

// POWER. The run latch is taken to be set, so "run" events are the plain ones.
inline constexpr uint16_t kPower8Versions[] = {0x004b, 0x004c, 0x004d};
inline constexpr uint16_t kPower9Versions[] = {0x004e};
inline constexpr RegisterRun kPowerRegisters[] = {
    {784, kSier, kAll64},  {785, kMmcr2, mmcr2::for_each_counter(0x1ff)},
    {786, kMmcra, kAll64}, {787, kPmc, ones(32), 6},
    {795, kMmcr0},         {796, kSiar, kAll64},
    {797, kSdar, kAll64},  {798, kMmcr1, kAll64},
};
inline constexpr SelectField kPowerSelects[] = {
    {kMmcr1, {31, 24}}, {kMmcr1, {23, 16}}, {kMmcr1, {15, 8}}, {kMmcr1, {7, 0}}};
inline constexpr EventCode kPowerEvents[] = {
    {0x00, 0x0f, kNone},
    {0x1e, 0x0f, kCycles},
    {0xf0, 0x01, kCycles},
    {0xf4, 0x02, kCycles},
    {0x02, 0x0f, kInstructions},
    {0xfe, 0x01, kInstructions},
    {0xfa, 0x08, kInstructions},
    {0xf8, 0x04, kTimeBase},
    // PMC5 and PMC6 have no selector.
    {0x00, 0x10, kInstructions},
    {0x00, 0x20, kCycles},
};

// e500. Version 1 has no time-base event, and the later cores have twice the events.
inline constexpr uint16_t kE500v1Versions[] = {0x8020};
inline constexpr uint16_t kE500v2Versions[] = {0x8021};
inline constexpr uint16_t kE500mcVersions[] = {0x8023, 0x8024};
inline constexpr uint32_t kPmgc0V1 = pmgc0::kFAC | pmgc0::kPMIE | pmgc0::kFCECE;
inline constexpr uint32_t kPmgc0V2 = kPmgc0V1 | pmgc0::kTBSEL.mask() | pmgc0::kTBEE;
inline constexpr uint32_t kThresholds =
    pmlcb::kThresholdMultiplier.mask() | pmlcb::kThreshold.mask();
inline constexpr RegisterRun kE500v1Registers[] = {{16, kPmc, ones(32), 4},
                                                   {144, kPmlca, 0xfc7f0000, 4},
                                                   {272, kPmlcb, kThresholds, 4},
                                                   {400, kPmgc0, kPmgc0V1}};
inline constexpr RegisterRun kE500v2Registers[] = {{16, kPmc, ones(32), 4},
                                                   {144, kPmlca, 0xfc7f0000, 4},
                                                   {272, kPmlcb, kThresholds, 4},
                                                   {400, kPmgc0, kPmgc0V2}};
inline constexpr RegisterRun kE500mcRegisters[] = {{16, kPmc, ones(32), 4},
                                                   {144, kPmlca, 0xfcff0003, 4},
                                                   {272, kPmlcb, kThresholds, 4},
                                                   {400, kPmgc0, kPmgc0V2}};
inline constexpr SelectField kE500Selects[] = {{kPmlca, pmlca::kEvent},
                                               {Register(kPmlca + 1), pmlca::kEvent},
                                               {Register(kPmlca + 2), pmlca::kEvent},
                                               {Register(kPmlca + 3), pmlca::kEvent}};
inline constexpr EventCode kE500v1Events[] = {
    {0, 0x0f, kNone}, {1, 0x0f, kCycles}, {2, 0x0f, kInstructions}};
inline constexpr EventCode kE500Events[] = {
    {0, 0x0f, kNone}, {1, 0x0f, kCycles}, {2, 0x0f, kInstructions}, {90, 0x0f, kTimeBase}};

// clang-format off
inline constexpr Model kAll[] = {
    {{"MPC750", 4, false},  1, Family::kClassic, k750Versions,    k750Registers,    kClassicSelects, kClassicEvents},
    {{"MPC7400", 4, false}, 2, Family::kClassic, k7400Versions,   k7400Registers,   kClassicSelects, kClassicEvents},
    {{"MPC7450", 6, false}, 3, Family::kClassic, k7450Versions,   k7450Registers,   kClassicSelects, kClassicEvents},
    {{"PPC970", 8, false},  4, Family::k970,     k970Versions,    k970Registers,    k970Selects,     k970Events},
    {{"POWER8", 6, false},  5, Family::kPower,   kPower8Versions, kPowerRegisters,  kPowerSelects,   kPowerEvents},
    {{"POWER9", 6, false},  6, Family::kPower,   kPower9Versions, kPowerRegisters,  kPowerSelects,   kPowerEvents},
    {{"e500v1", 4, true},   7, Family::kE500,    kE500v1Versions, kE500v1Registers, kE500Selects,    kE500v1Events},
    {{"e500v2", 4, true},   8, Family::kE500,    kE500v2Versions, kE500v2Registers, kE500Selects,    kE500Events},
    {{"e500mc", 4, true},   9, Family::kE500,    kE500mcVersions, kE500mcRegisters, kE500Selects,    kE500Events},
};
// clang-format on

}  // namespace models

constexpr const Model* find_model(uint32_t pvr) {
  for (const Model& model : models::kAll) {
    for (const uint16_t version : model.versions) {
      if (version == pvr >> 16) {
        return &model;
      }
    }
  }
  return nullptr;
}

}  // namespace vpmu::ppc
