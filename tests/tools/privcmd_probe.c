// SPDX-License-Identifier: MIT
// Makes the vpmu control commands whose numbers it is given, and prints what Xen answers to each.
// It needs no Xen library, so that it runs in the lab's guests.
#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier)
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <vpmu-control.h>

struct privcmd_hypercall {
  uint64_t op;
  uint64_t arg[5];
};

#define PRIVCMD_HYPERCALL _IOC(_IOC_NONE, 'P', 0, sizeof(struct privcmd_hypercall))
#define XENPMU_OP 40

int main(int argc, char** argv) {
  const int fd = open("/dev/xen/privcmd", O_RDWR);
  if (fd < 0) {
    perror("/dev/xen/privcmd");
    return 1;
  }
  for (int i = 1; i < argc; ++i) {
    struct xen_vpmu_op op;
    memset(&op, 0, sizeof op);
    op.version = XEN_VPMU_VERSION;
    op.cmd = strtoul(argv[i], NULL, 10);
    struct privcmd_hypercall call = {XENPMU_OP, {XENPMU_vpmu_control, (uintptr_t)&op}};
    puts(ioctl(fd, PRIVCMD_HYPERCALL, &call) < 0 ? strerrorname_np(errno) : "ok");
  }
  return 0;
}
