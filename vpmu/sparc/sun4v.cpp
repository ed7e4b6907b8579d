// SPDX-License-Identifier: MIT
// The sun4v hypervisor's services for performance counters. A call takes its function from %o5 and
// its arguments from %o0 up, and leaves a status in %o0 and its results from %o1 up.
#include "core/call.hpp"
#include "sparc/pmu.hpp"

namespace {

using namespace vpmu;
using namespace vpmu::sparc;

enum Status : uint64_t {
  kOk = 0,
  kInvalid = 6,
  kBadTrap = 7,
  kNoAccess = 10,
  kNotSupported = 13,
};

constexpr uint64_t kSetVersion = 0;
constexpr uint64_t kGetVersion = 3;
constexpr unsigned kFunction = 5;

// Both groups have only version 1.0. Asking for major 0 releases a group.
constexpr uint8_t kMajor = 1;
constexpr uint8_t kMinor = 0;

bool is_group(uint64_t group) {
  return group == kNiagara1.api_group || group == kNiagara2.api_group;
}

bool offers(const Model& model, uint64_t function) {
  return function == model.services.getperf || function == model.services.setperf;
}

Status negotiate(const Model& model, vpmu_sun4v_guest& guest, uint64_t* outs) {
  if (outs[0] != model.api_group) {
    return kInvalid;
  }
  if (outs[kFunction] == kGetVersion) {
    outs[1] = guest.major;
    outs[2] = kMinor;
    return kOk;
  }
  if (outs[1] > kMajor) {
    return kNotSupported;
  }
  guest.major = static_cast<uint8_t>(outs[1]);
  outs[1] = kMinor;
  return kOk;
}

Status check_perf_call(const Model& model, const vpmu_sun4v_guest& guest, const uint64_t* outs) {
  if (!offers(model, outs[kFunction]) || guest.major != kMajor) {
    return kBadTrap;
  }
  if (!guest.has_counters) {
    return kNoAccess;
  }
  if (outs[0] >= model.services.registers) {
    return kInvalid;
  }
  // The other registers would show a guest its neighbours' traffic.
  return outs[0] == 0 && model.services.first_is_pcr ? kOk : kNoAccess;
}

}  // namespace

unsigned vpmu_sun4v_call(vpmu_vcpu* vcpu, vpmu_sun4v_guest* guest, unsigned trap,
                         uint64_t outs[6]) {
  const VcpuCall call(__func__, *vcpu, Needs::kLoaded);
  const Model& model = vcpu->model();
  const uint64_t function = outs[kFunction];
  if (model.api_group == 0) {
    return VPMU_SPARC_NOT_PMU;
  }
  if (trap == VPMU_SUN4V_CORE_TRAP && (function == kSetVersion || function == kGetVersion) &&
      is_group(outs[0])) {
    outs[0] = negotiate(model, *guest, outs);
    return 0;
  }
  if (trap == VPMU_SUN4V_FAST_TRAP &&
      (offers(kNiagara1, function) || offers(kNiagara2, function))) {
    outs[0] = check_perf_call(model, *guest, outs);
    const bool write = function == model.services.setperf;
    return outs[0] == kOk ? to_c(vcpu->access(VPMU_SPARC_PCR, write, /*user=*/false, outs[1])) : 0;
  }
  return VPMU_SPARC_NOT_PMU;
}
