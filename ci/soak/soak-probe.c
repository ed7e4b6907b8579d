// SPDX-License-Identifier: MIT
// What the soak needs of Xen and no tool offers. It shares no code with vpmuctl.
//
//   soak-probe sampler       the process id of the running sampler's owner, or "stopped" or "free"
//   soak-probe assignments   how many entries Xen's table has
//   soak-probe domains       each domU's id and UUID, even if it is dying
//   soak-probe reboot ID     shuts a domain down for a reboot, as its kernel would
//   soak-probe log           takes what is new in Xen's log, sooner than `xl dmesg -c`
//   soak-probe move FILE     pins each vCPU in turn to the other CPU for a moment, until FILE
//                            exists, and prints the domain of each that arrived

#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <uuid/uuid.h>
#include <vpmu-control.h>
#include <xencall.h>
#include <xenctrl.h>

enum { MOST_DOMAINS = 64 };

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

static int list_domains(xc_interface* xen, uint32_t first, xc_domaininfo_t* domains) {
  int count = xc_domain_getinfolist(xen, first, MOST_DOMAINS, domains);
  if (count < 0)
    err(1, "cannot list the domains");
  return count;
}

static void print_domain(const xc_domaininfo_t* domain) {
  char uuid[UUID_STR_LEN];
  uuid_unparse(domain->handle, uuid);
  printf("%u %s\n", domain->domain, uuid);
}

static void print_domains(void) {
  xc_domaininfo_t domains[MOST_DOMAINS];
  int count = list_domains(open_xen(), 1, domains);
  for (int i = 0; i < count; i++)
    print_domain(&domains[i]);
}

static void print_log(void) {
  static char text[1 << 16];
  unsigned size = sizeof text;
  if (xc_readconsolering(open_xen(), text, &size, /*clear=*/1, /*incremental=*/0, NULL) != 0)
    err(1, "cannot read Xen's log");
  printf("%.*s", (int)size, text);
}

// Says whether it arrived. Its domain may be half made, or go at any moment.
static int move(xc_interface* xen, uint32_t id, int vcpu, xc_cpumap_t map) {
  xc_vcpuinfo_t before;
  xc_vcpuinfo_t after;
  if (xc_vcpu_getinfo(xen, id, vcpu, &before) != 0)
    return 0;
  map[0] = 1U << (1 - before.cpu);
  int pinned = xc_vcpu_setaffinity(xen, id, vcpu, map, map, XEN_VCPUAFFINITY_HARD) == 0;
  usleep(10000);
  int arrived = pinned && xc_vcpu_getinfo(xen, id, vcpu, &after) == 0 && after.cpu != before.cpu;
  map[0] = 3;
  xc_vcpu_setaffinity(xen, id, vcpu, map, map, XEN_VCPUAFFINITY_HARD);
  return arrived;
}

static void move_until(const char* file) {
  xc_interface* xen = open_xen();
  xc_cpumap_t map = xc_cpumap_alloc(xen);
  if (!map)
    err(1, "cannot make a map of CPUs");
  while (access(file, F_OK) != 0) {
    xc_domaininfo_t domains[MOST_DOMAINS];
    int count = list_domains(xen, 0, domains);
    for (int i = 0; i < count; i++) {
      for (unsigned vcpu = 0; vcpu < domains[i].nr_online_vcpus; vcpu++) {
        if (move(xen, domains[i].domain, (int)vcpu, map))
          print_domain(&domains[i]);
      }
    }
  }
  free(map);
}

int main(int argc, char** argv) {
  if (argc == 2 && strcmp(argv[1], "sampler") == 0)
    print_sampler();
  else if (argc == 2 && strcmp(argv[1], "assignments") == 0)
    print_assignments();
  else if (argc == 2 && strcmp(argv[1], "domains") == 0)
    print_domains();
  else if (argc == 2 && strcmp(argv[1], "log") == 0)
    print_log();
  else if (argc == 3 && strcmp(argv[1], "move") == 0)
    move_until(argv[2]);
  else if (argc != 3 || strcmp(argv[1], "reboot") != 0)
    errx(2, "usage: soak-probe sampler | assignments | domains | log | move FILE | reboot ID");
  else if (xc_domain_shutdown(open_xen(), strtoul(argv[2], NULL, 10), SHUTDOWN_reboot) != 0)
    err(1, "cannot shut domain %s down", argv[2]);
  return 0;
}
