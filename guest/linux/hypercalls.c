// SPDX-License-Identifier: MIT
// hypercalls: keeps Xen busy, by reading a file for which Linux asks Xen each time.

#include <err.h>
#include <fcntl.h>
#include <unistd.h>

enum { READS = 50000 };

int main(void) {
  const char* path = "/sys/hypervisor/compilation/compiler";
  int file = open(path, O_RDONLY);
  char text[128];
  for (int i = 0; i < READS; i++) {
    if (pread(file, text, sizeof text, 0) <= 0)
      err(1, "%s", path);
  }
  return 0;
}
