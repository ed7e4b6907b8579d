// SPDX-License-Identifier: MIT
// move_vcpus FILE COMMAND...: in a dom0 with two vCPUs on two CPUs, makes the vCPUs change places
// again and again while COMMAND runs. Prints how many moves Xen confirmed.
//
// How many moves fit into some work depends on the machine. So FILE exists until there have been
// enough, or too many tries, and COMMAND can go on for that long.

#include <err.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <xenctrl.h>

// A pause is this many times as long as the moves, or a slow emulator would do nothing else.
enum { DOM0 = 0, CPUS = 2, PAUSE_FACTOR = 2 };
enum { ENOUGH_MOVES = 10, MOST_TRIES = 500 };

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

struct Vcpu {
  unsigned cpu;
  int moves;
};

// Xen finishes moving a running vCPU later, so a move is confirmed before the next is asked for.
static void move(xc_interface* xen, int id, struct Vcpu* vcpu, xc_cpumap_t map) {
  unsigned cpu = cpu_of(xen, id);
  vcpu->moves += cpu != vcpu->cpu;
  vcpu->cpu = cpu;
  map[0] = 1U << (cpu + 1) % CPUS;
  if (xc_vcpu_setaffinity(xen, DOM0, id, map, map, XEN_VCPUAFFINITY_HARD))
    err(1, "xc_vcpu_setaffinity");
}

int main(int argc, char** argv) {
  if (argc < 3)
    errx(2, "usage: move_vcpus FILE COMMAND...");
  xc_interface* xen = xc_interface_open(NULL, NULL, 0);
  xc_cpumap_t map = xen ? xc_cpumap_alloc(xen) : NULL;
  if (!map)
    err(1, "can't reach Xen");
  if (close(creat(argv[1], S_IRUSR)))
    err(1, "%s", argv[1]);
  pid_t child = 0;
  if (posix_spawnp(&child, argv[2], NULL, NULL, argv + 2, environ))
    errx(127, "can't run %s", argv[2]);

  struct Vcpu vcpus[CPUS] = {{.cpu = cpu_of(xen, 0)}, {.cpu = cpu_of(xen, 1)}};
  int status = 0;
  for (int tries = 1; waitpid(child, &status, WNOHANG) == 0; tries++) {
    long began = microseconds();
    for (int id = 0; id < CPUS; id++)
      move(xen, id, &vcpus[id], map);
    if ((vcpus[0].moves >= ENOUGH_MOVES && vcpus[1].moves >= ENOUGH_MOVES) || tries == MOST_TRIES)
      unlink(argv[1]);
    usleep(PAUSE_FACTOR * (microseconds() - began));
  }
  for (int id = 0; id < CPUS; id++)
    printf("vCPU %d moved %d times\n", id, vcpus[id].moves);
  return status != 0;
}
