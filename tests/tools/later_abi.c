// SPDX-License-Identifier: MIT
// Preloaded, this makes Xen look one ABI version ahead of vpmuctl.  It shifts the version on the
// way in and out, and so leaves the refusal to the real Xen.
#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier)
#include <dlfcn.h>
#include <vpmu-control.h>

int xencall2(void* handle, unsigned hypercall, uint64_t command, uint64_t argument) {
  __typeof__(xencall2)* real = dlsym(RTLD_NEXT, "xencall2");
  struct xen_vpmu_op* op = (struct xen_vpmu_op*)(uintptr_t)argument;
  --op->version;
  const int result = real(handle, hypercall, command, argument);
  ++op->version;
  return result;
}
