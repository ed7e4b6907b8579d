// SPDX-License-Identifier: MIT
// move_vcpus COMMAND...: in a dom0 with two vCPUs on two CPUs, makes the vCPUs change places
// again and again while COMMAND runs. Prints how many moves Xen confirmed.

#include <err.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <xenctrl.h>

// A pause is this many times as long as the moves, or a slow emulator would do nothing else.
enum { DOM0 = 0, CPUS = 2, PAUSE_FACTOR = 2 };

static long microseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static unsigned cpu_of(xc_interface* xen, int vcpu) {
  xc_vcpuinfo_t info;
  if (xc_vcpu_getinfo(xen, DOM0, vcpu, &info))
    err(1, "xc_vcpu_getinfo");
  return info.cpu;
}

// Returns whether the vCPU is now on the other CPU.
static int move(xc_interface* xen, int vcpu, xc_cpumap_t map) {
  unsigned target = (cpu_of(xen, vcpu) + 1) % CPUS;
  map[0] = 1U << target;
  if (xc_vcpu_setaffinity(xen, DOM0, vcpu, map, map, XEN_VCPUAFFINITY_HARD))
    err(1, "xc_vcpu_setaffinity");
  return cpu_of(xen, vcpu) == target;
}

int main(int argc, char** argv) {
  if (argc < 2)
    errx(2, "usage: move_vcpus COMMAND...");
  xc_interface* xen = xc_interface_open(NULL, NULL, 0);
  xc_cpumap_t map = xen ? xc_cpumap_alloc(xen) : NULL;
  if (!map)
    err(1, "can't reach Xen");
  pid_t child = 0;
  if (posix_spawnp(&child, argv[1], NULL, NULL, argv + 1, environ))
    errx(127, "can't run %s", argv[1]);

  int moves[CPUS] = {0};
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    long began = microseconds();
    for (int vcpu = 0; vcpu < CPUS; vcpu++)
      moves[vcpu] += move(xen, vcpu, map);
    usleep(PAUSE_FACTOR * (microseconds() - began));
  }
  for (int vcpu = 0; vcpu < CPUS; vcpu++)
    printf("vCPU %d moved %d times\n", vcpu, moves[vcpu]);
  return status != 0;
}
