// SPDX-License-Identifier: MIT
// Preloaded into xl, this asks Xen for the domain id in $DOMID.  Left alone, Xen reuses an id only
// after some 32,000 others.
#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier)
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>

int xc_domain_create(void* handle, uint32_t* id, void* config) {
  __typeof__(xc_domain_create)* real = dlsym(RTLD_NEXT, "xc_domain_create");
  const char* wanted = getenv("DOMID");
  if (wanted != NULL) {
    *id = strtoul(wanted, NULL, 10);
  }
  return real(handle, id, config);
}
