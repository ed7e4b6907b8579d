// SPDX-License-Identifier: MIT
#include "host/xen_op.h"

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "base/error.h"
#include "base/log.h"

namespace vpmuctl {
namespace {

Error explain(int error, const xen_vpmu_op& op) {
  switch (error) {
    case ENOSYS:
      return {Status::kNoVpmu, "this Xen has no vpmu; boot one built with CONFIG_VPMU"};
    case ENODEV:
      return {Status::kNoVpmu, "Xen found no usable PMU on this host; see 'xl dmesg'"};
    case EPERM:
      return {Status::kPermission,
              "no permission: Xen takes vpmu calls from the control domain only, and if its XSM "
              "policy allows them"};
    case EACCES:
      return {Status::kAbiVersion, "Xen's vpmu ABI is version {}, and this vpmuctl's is version {}",
              op.version, XEN_VPMU_VERSION};
    case EOPNOTSUPP:
      // Every vpmu has this command.  On x86 the hypercall is Xen's own, and refuses all of ours.
      if (op.cmd == XEN_VPMU_get_info) {
        return {Status::kNoVpmu, "this Xen has no vpmu, which is for Arm only"};
      }
      return {Status::kAbiVersion,
              "the running Xen's vpmu is older than this vpmuctl, and lacks command {:#x}; "
              "upgrade Xen and restart the host",
              op.cmd};
    case ENOSPC:
      return {Status::kLimit, "Xen's table is full at {} assignments", XEN_VPMU_MAX_ASSIGNMENTS};
    case ESRCH:
      return domain_has_gone();
    default:
      return {Status::kFailed, "Xen refused vpmu command {}: {}", op.cmd & ~XEN_VPMU_WITH_FILTER,
              std::strerror(error)};
  }
}

}  // namespace

Error domain_has_gone() {
  return {Status::kDomainState, "the domain stopped or rebooted meanwhile; try again"};
}

xen_vpmu_op make_op(uint32_t cmd) {
  xen_vpmu_op op;
  std::memset(&op, 0, sizeof op);  // An initializer would cover the union's first member only.
  op.version = XEN_VPMU_VERSION;
  op.cmd = cmd;
  return op;
}

xen_vpmu_domain_ref to_abi(const RunningDomain& domain) {
  xen_vpmu_domain_ref ref{};
  std::copy(domain.uuid.begin(), domain.uuid.end(), ref.uuid);
  ref.domid = domain.id;
  return ref;
}

int call_xen(const XenCall& call, xen_vpmu_op& op, std::initializer_list<int> answers) {
  const int error = call(op);
  log_debug(fmt::format("Xen: vpmu command {}: {}", op.cmd & ~XEN_VPMU_WITH_FILTER,
                        std::strerror(error)));
  if (error != 0 && std::find(answers.begin(), answers.end(), error) == answers.end()) {
    throw explain(error, op);
  }
  return error;
}

}  // namespace vpmuctl
