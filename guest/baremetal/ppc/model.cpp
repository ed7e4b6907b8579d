// SPDX-License-Identifier: MIT
#include "model.h"

#include "pmu.h"

namespace guest {

const Model* model;

constexpr Counter classic_counters[] = {{953, 952, 6, 7},  {954, 952, 0, 6},  {957, 956, 27, 5},
                                        {958, 956, 22, 5}, {945, 956, 17, 5}, {946, 956, 11, 6}};
constexpr Code classic_codes[] = {
    {kCycles, 1, 0x3f}, {kInstructions, 2, 0x0f}, {kTimeBase, 3, 0x0f}};
constexpr Control mpc750_controls[] = {{952, 0xffffffff}, {956, 0xffc00000}};
constexpr Control mpc7400_controls[] = {{952, 0xffffffff}, {956, 0xffc00000}, {944, 0x80000000}};
constexpr Control mpc7450_controls[] = {{952, 0xffffffff}, {956, 0xfffff800}, {944, 0x80000000}};

static constexpr Model classic(Family family, unsigned counters,
                               std::span<const Control> controls) {
  return {.family = family,
          .counters = counters,
          .counter = classic_counters,
          .codes = classic_codes,
          .controls = controls,
          .control = 952,
          .mmcr1 = 956,
          .mmcr2 = static_cast<uint16_t>(family == kMpc750 ? 0 : 944),
          .siar = 955,
          .absent_counter = static_cast<uint16_t>(family == kMpc7450 ? 0 : 945)};
}

constexpr Model mpc750 = classic(kMpc750, 4, mpc750_controls);
constexpr Model mpc7400 = classic(kMpc7400, 4, mpc7400_controls);
constexpr Model mpc7450 = classic(kMpc7450, 6, mpc7450_controls);

constexpr Counter ppc970_counters[] = {{787, 795, 8, 5},  {788, 795, 1, 5},  {789, 798, 27, 5},
                                       {790, 798, 22, 5}, {791, 798, 17, 5}, {792, 798, 12, 5},
                                       {793, 798, 7, 5},  {794, 798, 2, 5}};
constexpr Code ppc970_codes[] = {{kCycles, 0x0f, 0xff},
                                 {kInstructions, 0x09, 0xff},
                                 {kCycles, 0x05, 0x01},
                                 {kTimeBase, 0x05, 0x80},
                                 {kUnsettled, 0x01, 0xeb}};
constexpr Control ppc970_controls[] = {
    {795, 0xffffff3e}, {798, 0xd86ff0ffffffffff}, {786, 0x60fc7ff1}};

constexpr Model ppc970 = {
    .family = kPpc970,
    .counters = 8,
    .counter = ppc970_counters,
    .codes = ppc970_codes,
    .controls = ppc970_controls,
    .control = 795,
    .mmcr1 = 798,
    .mmcra = 786,
    .siar = 796,
    .sdar = 797,
    .idle_selector = 0x08,
};

constexpr Counter power_counters[] = {{787, 798, 24, 8}, {788, 798, 16, 8}, {789, 798, 8, 8},
                                      {790, 798, 0, 8},  {791, 0, 0, 0},    {792, 0, 0, 0}};
constexpr Code power_codes[] = {
    {kCycles, 0x1e, 0x0f},    {kInstructions, 0x02, 0x0f}, {kInstructions, 0, 0x10},
    {kCycles, 0, 0x20},       {kCycles, 0xf0, 0x01},       {kInstructions, 0xfe, 0x01},
    {kCycles, 0xf4, 0x02},    {kTimeBase, 0xf8, 0x04},     {kInstructions, 0xfa, 0x08},
    {kUnsettled, 0xf2, 0x01}, {kUnsettled, 0xfa, 0x01},    {kUnsettled, 0xf4, 0x0c}};
constexpr Control power_controls[] = {
    {795, 0xffccf1b0}, {798, 0xffffc00fffffffff}, {785, 0xfe7f3f9fcfe7f000}, {786, 0x71}};

constexpr Model power = {
    .family = kPower,
    .counters = 6,
    .counter = power_counters,
    .codes = power_codes,
    .controls = power_controls,
    .control = 795,
    .mmcr1 = 798,
    .mmcr2 = 785,
    .mmcra = 786,
    .siar = 796,
    .sdar = 797,
    .sier = 784,
    .absent_counter = 793,
    .time_base_bits = {16, 12, 8, 0},
};

constexpr Counter e500_counters[] = {{kPmr + 16, kPmlca, 16, 7},
                                     {kPmr + 17, kPmlca + 1, 16, 7},
                                     {kPmr + 18, kPmlca + 2, 16, 7},
                                     {kPmr + 19, kPmlca + 3, 16, 7}};

// The first version has no time-base event or interrupt, so its lists start one entry later.
constexpr Code e500_codes[] = {{kTimeBase, 90, 0x0f}, {kCycles, 1, 0x0f}, {kInstructions, 2, 0x0f}};
constexpr Control e500_controls[] = {{kPmgc0, 0x00001900},     {kPmgc0, 0xe0000000},
                                     {kPmlca, 0xfc7f0000},     {kPmlca + 1, 0xfc7f0000},
                                     {kPmlca + 2, 0xfc7f0000}, {kPmlca + 3, 0xfc7f0000},
                                     {kPmlcb, 0x73f},          {kPmlcb + 1, 0x73f},
                                     {kPmlcb + 2, 0x73f},      {kPmlcb + 3, 0x73f}};

static constexpr Model e500(Family family, unsigned skipped) {
  return {.family = family,
          .counters = 4,
          .counter = e500_counters,
          .codes = std::span{e500_codes}.subspan(skipped),
          .controls = std::span{e500_controls}.subspan(skipped),
          .control = kPmgc0,
          .absent_counter = kPmr + 20};
}

constexpr Model e500v1 = e500(kE500v1, 1);
constexpr Model e500v2 = e500(kE500v2, 0);

static const struct {
  uint16_t version;
  const Model* model;
} cpus[] = {
    {0x0008, &mpc750},   // 750
    {0x000c, &mpc7400},  // 7400
    {0x800c, &mpc7400},  // 7410
    {0x8000, &mpc7450},  // 7450
    {0x8001, &mpc7450},  // 7455
    {0x8002, &mpc7450},  // 7457
    {0x8003, &mpc7450},  // 7447A
    {0x8004, &mpc7450},  // 7448
    {0x0039, &ppc970},   // 970
    {0x003c, &ppc970},   // 970FX
    {0x0044, &ppc970},   // 970MP
    {0x004b, &power},    // POWER8E
    {0x004c, &power},    // POWER8NVL
    {0x004d, &power},    // POWER8
    {0x004e, &power},    // POWER9
    {0x8020, &e500v1},   // e500v1
    {0x8021, &e500v2},   // e500v2
    {0x8023, &e500v2},   // e500mc
    {0x8024, &e500v2},   // e5500
};

bool choose_model() {
  for (const auto& cpu : cpus) {
    if (cpu.version == read(kSprPvr) >> 16) {
      model = cpu.model;
      return true;
    }
  }
  return false;
}

}  // namespace guest
