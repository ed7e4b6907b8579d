// SPDX-License-Identifier: MIT
// What the soak needs of Xen and no tool offers. It shares no code with vpmuctl.
//
//   soak-probe sampler       the process id of the running sampler's owner, or "stopped" or "free"
//   soak-probe assignments   how many entries Xen's table has
//   soak-probe domains       each domU's id and UUID, even if it is dying
//   soak-probe reboot ID     shuts a domain down for a reboot, as its kernel would

#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uuid/uuid.h>
#include <vpmu-control.h>
#include <xencall.h>
#include <xenctrl.h>

static xencall_handle* calls;

static struct xen_vpmu_op* make_op(uint32_t cmd) {
  calls = xencall_open(NULL, 0);
  struct xen_vpmu_op* op = calls ? xencall_alloc_buffer(calls, sizeof *op) : NULL;
  if (!op)
    err(1, "privcmd");
  op->version = XEN_VPMU_VERSION;  // The buffer comes zeroed.
  op->cmd = cmd;
  return op;
}

// Returns whether there was such a thing.
static int call(struct xen_vpmu_op* op) {
  if (xencall2(calls, __HYPERVISOR_xenpmu_op, XENPMU_vpmu_control, (uintptr_t)op) == 0)
    return 1;
  if (errno != ENOENT)
    err(1, "vpmu command %u", op->cmd);
  return 0;
}

static void print_sampler(void) {
  struct xen_vpmu_op* op = make_op(XEN_VPMU_sampler_status);
  call(op);
  const struct xen_vpmu_sampler_status* status = &op->u.sampler_status;
  if (status->state == XEN_VPMU_SAMPLER_RUNNING)
    printf("%u\n", status->owner.pid);
  else
    puts(status->state == XEN_VPMU_SAMPLER_FREE ? "free" : "stopped");
}

static void print_assignments(void) {
  struct xen_vpmu_op* op = make_op(XEN_VPMU_next_assignment);
  unsigned count = 0;
  while (call(op))
    count++;
  printf("%u\n", count);
}

static xc_interface* open_xen(void) {
  xc_interface* xen = xc_interface_open(NULL, NULL, 0);
  if (!xen)
    err(1, "privcmd");
  return xen;
}

static void print_domains(void) {
  enum { MOST = 64 };
  xc_domaininfo_t domains[MOST];
  int count = xc_domain_getinfolist(open_xen(), 1, MOST, domains);
  if (count < 0)
    err(1, "cannot list the domains");
  for (int i = 0; i < count; i++) {
    char uuid[UUID_STR_LEN];
    uuid_unparse(domains[i].handle, uuid);
    printf("%u %s\n", domains[i].domain, uuid);
  }
}

int main(int argc, char** argv) {
  if (argc == 2 && strcmp(argv[1], "sampler") == 0)
    print_sampler();
  else if (argc == 2 && strcmp(argv[1], "assignments") == 0)
    print_assignments();
  else if (argc == 2 && strcmp(argv[1], "domains") == 0)
    print_domains();
  else if (argc != 3 || strcmp(argv[1], "reboot") != 0)
    errx(2, "usage: soak-probe sampler | assignments | domains | reboot ID");
  else if (xc_domain_shutdown(open_xen(), strtoul(argv[2], NULL, 10), SHUTDOWN_reboot) != 0)
    err(1, "cannot shut domain %s down", argv[2]);
  return 0;
}
