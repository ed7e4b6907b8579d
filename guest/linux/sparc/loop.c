// SPDX-License-Identifier: MIT
// Measures a loop of exactly 30 million instructions through perf_event_open.
//
//   loop count EVENT [EVENT]   counts the events, together
//   loop sample EVENT          takes a sample after each million
//   loop peek                  reads PIC from user mode, which Linux forbids
//
// EVENT is instructions or cycles, followed by :u for user mode or :k for the kernel.

#include <err.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { LENGTH = 30000000, BODY = 10, PERIOD = 1000000, MAX_EVENTS = 2 };

void counted_loop(long turns);
extern const char counted_loop_end[];
__asm__(
    "  .pushsection .text\n"
    "  .align 4\n"
    "  .type counted_loop, #function\n"
    "counted_loop:\n"
    "  .rept 7\n"
    "  inc %o1\n"
    "  .endr\n"
    "  deccc %o0\n"
    "  bnz %xcc, counted_loop\n"
    "   nop\n"
    "counted_loop_end:\n"
    "  retl\n"
    "   nop\n"
    "  .size counted_loop, . - counted_loop\n"
    "  .popsection");

// exclude_hv stays clear, since only then does Linux write Niagara-2's PCR through setperf.
static int open_event(const char* name, int leader, uint64_t period) {
  const bool user = strcmp(name, "instructions:u") == 0 || strcmp(name, "cycles:u") == 0;
  if (!user && strcmp(name, "instructions:k") != 0 && strcmp(name, "cycles:k") != 0)
    errx(2, "%s is not instructions or cycles, followed by :u or :k", name);
  struct perf_event_attr attr = {
      .type = PERF_TYPE_HARDWARE,
      .size = sizeof(attr),
      .config = name[0] == 'c' ? PERF_COUNT_HW_CPU_CYCLES : PERF_COUNT_HW_INSTRUCTIONS,
      .sample_period = period,
      .sample_type = PERF_SAMPLE_IP,
      .disabled = leader < 0,
      .exclude_user = !user,
      .exclude_kernel = user,
  };
  const long event = syscall(SYS_perf_event_open, &attr, 0, -1, leader, 0);
  if (event < 0)
    err(1, "can't open %s", name);
  return (int)event;
}

static void run_loop(int leader) {
  if (ioctl(leader, PERF_EVENT_IOC_ENABLE, 0) != 0)
    err(1, "can't start counting");
  counted_loop(LENGTH / BODY);
  if (ioctl(leader, PERF_EVENT_IOC_DISABLE, 0) != 0)
    err(1, "can't stop counting");
}

static void count(char** names, int nr_events) {
  int events[MAX_EVENTS] = {-1};
  for (int i = 0; i < nr_events; i++)
    events[i] = open_event(names[i], events[0], 0);
  run_loop(events[0]);
  for (int i = 0; i < nr_events; i++) {
    uint64_t value;
    if (read(events[i], &value, sizeof(value)) != sizeof(value))
      err(1, "can't read %s", names[i]);
    printf("%" PRIu64 " %s\n", value, names[i]);
  }
}

// Nothing is consumed meanwhile, so the ring never wraps.
static void sample(const char* name) {
  const int event = open_event(name, -1, PERIOD);
  const size_t page = (size_t)getpagesize();
  char* ring = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_SHARED, event, 0);
  if (ring == MAP_FAILED)
    err(1, "can't map the ring of samples");
  run_loop(event);

  const uint64_t head = ((const volatile struct perf_event_mmap_page*)ring)->data_head;
  unsigned samples = 0;
  unsigned inside = 0;
  for (uint64_t offset = 0; offset < head;) {
    const struct {
      struct perf_event_header header;
      uint64_t ip;
    }* record = (const void*)(ring + page + offset);
    if (record->header.type == PERF_RECORD_SAMPLE) {
      samples++;
      inside += record->ip >= (uintptr_t)counted_loop && record->ip < (uintptr_t)counted_loop_end;
    }
    offset += record->header.size;
  }
  printf("%u samples, %u inside the loop\n", samples, inside);
}

static void peek(void) {
  uint64_t pic;
  __asm__ volatile("rd %%asr17, %0" : "=r"(pic));
  printf("PIC is %#" PRIx64 "\n", pic);
}

int main(int argc, char** argv) {
  if (argc > 2 && argc <= 2 + MAX_EVENTS && strcmp(argv[1], "count") == 0)
    count(argv + 2, argc - 2);
  else if (argc == 3 && strcmp(argv[1], "sample") == 0)
    sample(argv[2]);
  else if (argc == 2 && strcmp(argv[1], "peek") == 0)
    peek();
  else
    errx(2, "usage: loop count EVENT [EVENT] | sample EVENT | peek");
  return 0;
}
