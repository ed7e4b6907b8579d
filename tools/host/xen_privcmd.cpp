// SPDX-License-Identifier: MIT
#include <vpmu-control.h>

#include <cerrno>
#include <cstring>

extern "C" {
#include <xencall.h>
#include <xentoollog.h>
}

#include "base/error.h"
#include "host/xen.h"

namespace vpmuctl {
namespace {

constexpr unsigned kXenpmuOp = 40;  // __HYPERVISOR_xenpmu_op

// libxencall would print a line of its own beside our error.
xentoollog_logger silent_logger = {
    .vmessage = [](xentoollog_logger*, xentoollog_level, int, const char*, const char*, va_list) {},
    .progress = nullptr,
    .destroy = [](xentoollog_logger*) {},
};

xencall_handle* open_privcmd() {
  if (xencall_handle* handle = xencall_open(&silent_logger, 0)) {
    return handle;
  }
  const int error = errno;
  if (error == EACCES || error == EPERM) {
    throw Error(Status::kPermission, "no permission to open /dev/xen/privcmd; run vpmuctl as root");
  }
  throw Error(Status::kNoVpmu, "not running on Xen: cannot open /dev/xen/privcmd: {}",
              std::strerror(error));
}

int hypercall(xencall_handle* handle, xen_vpmu_op& op) {
  void* buffer = xencall_alloc_buffer(handle, sizeof op);
  if (buffer == nullptr) {
    return ENOMEM;
  }
  std::memcpy(buffer, &op, sizeof op);
  const int result =
      xencall2(handle, kXenpmuOp, XENPMU_vpmu_control, reinterpret_cast<uintptr_t>(buffer));
  const int error = result < 0 ? errno : 0;
  std::memcpy(&op, buffer, sizeof op);
  xencall_free_buffer(handle, buffer);
  return error;
}

}  // namespace

XenCall privcmd_call() {
  return [handle = std::shared_ptr<xencall_handle>()](xen_vpmu_op& op) mutable {
    if (!handle) {
      handle.reset(open_privcmd(), xencall_close);
    }
    return hypercall(handle.get(), op);
  };
}

}  // namespace vpmuctl
