// SPDX-License-Identifier: MIT
#include "model.h"

#include "pmu.h"

const struct model* model;

static const struct counter classic_counters[] = {{953, 952, 6, 7},  {954, 952, 0, 6},
                                                  {957, 956, 27, 5}, {958, 956, 22, 5},
                                                  {945, 956, 17, 5}, {946, 956, 11, 6}};
static const struct code classic_codes[] = {
    {CYCLES, 1, 0x3f}, {INSTRUCTIONS, 2, 0x0f}, {TIME_BASE, 3, 0x0f}, {0}};
static const struct control mpc750_controls[] = {{952, 0xffffffff}, {956, 0xffc00000}, {0}};
static const struct control mpc7400_controls[] = {
    {952, 0xffffffff}, {956, 0xffc00000}, {944, 0x80000000}, {0}};
static const struct control mpc7450_controls[] = {
    {952, 0xffffffff}, {956, 0xfffff800}, {944, 0x80000000}, {0}};

#define CLASSIC_MODEL                                                                             \
  .counter = classic_counters, .codes = classic_codes, .control = 952, .mmcr1 = 956, .siar = 955, \
  .time_base_bits = {0, 8, 12, 16}

static const struct model mpc750 = {MPC750, 4, CLASSIC_MODEL, .controls = mpc750_controls,
                                    .absent_counter = 945};
static const struct model mpc7400 = {
    MPC7400, 4, CLASSIC_MODEL, .controls = mpc7400_controls, .mmcr2 = 944, .absent_counter = 945};
static const struct model mpc7450 = {MPC7450, 6, CLASSIC_MODEL, .controls = mpc7450_controls,
                                     .mmcr2 = 944};

static const struct counter ppc970_counters[] = {
    {787, 795, 8, 5},  {788, 795, 1, 5},  {789, 798, 27, 5}, {790, 798, 22, 5},
    {791, 798, 17, 5}, {792, 798, 12, 5}, {793, 798, 7, 5},  {794, 798, 2, 5}};
static const struct code ppc970_codes[] = {{CYCLES, 0x0f, 0xff},    {INSTRUCTIONS, 0x09, 0xff},
                                           {CYCLES, 0x05, 0x01},    {TIME_BASE, 0x05, 0x80},
                                           {UNSETTLED, 0x01, 0xeb}, {0}};
static const struct control ppc970_controls[] = {
    {795, 0xffffff3e}, {798, 0xd86ff0ffffffffff}, {786, 0x60fc7ff1}, {0}};

static const struct model ppc970 = {
    .family = PPC970,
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
    .time_base_bits = {0, 8, 12, 16},
};

static const struct counter power_counters[] = {{787, 798, 24, 8}, {788, 798, 16, 8},
                                                {789, 798, 8, 8},  {790, 798, 0, 8},
                                                {791, 0, 0, 0},    {792, 0, 0, 0}};
static const struct code power_codes[] = {{CYCLES, 0x1e, 0x0f},
                                          {INSTRUCTIONS, 0x02, 0x0f},
                                          {INSTRUCTIONS, 0, 0x10},
                                          {CYCLES, 0, 0x20},
                                          {CYCLES, 0xf0, 0x01},
                                          {INSTRUCTIONS, 0xfe, 0x01},
                                          {CYCLES, 0xf4, 0x02},
                                          {TIME_BASE, 0xf8, 0x04},
                                          {INSTRUCTIONS, 0xfa, 0x08},
                                          {UNSETTLED, 0xf2, 0x01},
                                          {UNSETTLED, 0xfa, 0x01},
                                          {UNSETTLED, 0xf4, 0x0c},
                                          {0}};
static const struct control power_controls[] = {
    {795, 0xffccf1b0}, {798, 0xffffc00fffffffff}, {785, 0xfe7f3f9fcfe7f000}, {786, 0x71}, {0}};

static const struct model power = {
    .family = POWER,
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

static const struct counter e500_counters[] = {{PMR + 16, PMLCA, 16, 7},
                                               {PMR + 17, PMLCA + 1, 16, 7},
                                               {PMR + 18, PMLCA + 2, 16, 7},
                                               {PMR + 19, PMLCA + 3, 16, 7}};

// The first version has no time-base event or interrupt, so its lists start one entry later.
static const struct code e500_codes[] = {
    {TIME_BASE, 90, 0x0f}, {CYCLES, 1, 0x0f}, {INSTRUCTIONS, 2, 0x0f}, {0}};
static const struct control e500_controls[] = {{PMGC0, 0x00001900},
                                               {PMGC0, 0xe0000000},
                                               {PMLCA, 0xfc7f0000},
                                               {PMLCA + 1, 0xfc7f0000},
                                               {PMLCA + 2, 0xfc7f0000},
                                               {PMLCA + 3, 0xfc7f0000},
                                               {PMLCB, 0x73f},
                                               {PMLCB + 1, 0x73f},
                                               {PMLCB + 2, 0x73f},
                                               {PMLCB + 3, 0x73f},
                                               {0}};

static const struct model e500v1 = {E500V1,
                                    4,
                                    e500_counters,
                                    e500_codes + 1,
                                    e500_controls + 1,
                                    .control = PMGC0,
                                    .absent_counter = PMR + 20};
static const struct model e500v2 = {E500V2,
                                    4,
                                    e500_counters,
                                    e500_codes,
                                    e500_controls,
                                    .control = PMGC0,
                                    .absent_counter = PMR + 20,
                                    .time_base_bits = {0, 8, 12, 16}};

static const struct {
  uint16_t version;
  const struct model* model;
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

bool choose_model(void) {
  for (unsigned i = 0; i < LENGTH(cpus); ++i) {
    if (cpus[i].version == read(SPR_PVR) >> 16) {
      model = cpus[i].model;
      return true;
    }
  }
  return false;
}
