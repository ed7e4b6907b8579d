// SPDX-License-Identifier: MIT
// The grants that wait for their guests to be created: a list, newest first.
#include "vpmu/control.h"

namespace {

int compare(const uint8_t* a, const uint8_t* b) {
  for (unsigned i = 0; i < VPMU_UUID_SIZE; ++i) {
    if (a[i] != b[i]) {
      return a[i] - b[i];
    }
  }
  return 0;
}

vpmu_assignment* find(const vpmu_assignments& table, const uint8_t* uuid) {
  vpmu_assignment* entry = table.newest;
  while (entry != nullptr && compare(entry->uuid, uuid) != 0) {
    entry = entry->older;
  }
  return entry;
}

void unlink(vpmu_assignments& table, const vpmu_assignment& entry) {
  vpmu_assignment** link = &table.newest;
  while (*link != &entry) {
    link = &(*link)->older;
  }
  *link = entry.older;
  --table.size;
}

vpmu_assignment* oldest_needless_withdrawal(const vpmu_assignments& table) {
  vpmu_assignment* oldest = nullptr;
  for (vpmu_assignment* entry = table.newest; entry != nullptr; entry = entry->older) {
    if (entry->withdrawn && !table.guest_asks(entry->uuid)) {
      oldest = entry;
    }
  }
  return oldest;
}

// A null `grant` makes a withdrawal.
[[gnu::cold]] vpmu_status put(vpmu_assignments& table, const uint8_t* uuid,
                              const vpmu_grant* grant) {
  // Every guest that was not given a UUID has this one.
  static constexpr uint8_t kNil[VPMU_UUID_SIZE] = {};
  if (compare(uuid, kNil) == 0) {
    return VPMU_ERROR_NIL_UUID;
  }
  vpmu_assignment* entry = find(table, uuid);
  if (entry == nullptr) {
    const bool full = table.size == table.capacity;
    entry = full ? oldest_needless_withdrawal(table) : table.allocate();
    if (entry == nullptr) {
      return full ? VPMU_ERROR_TABLE_FULL : VPMU_ERROR_NO_MEMORY;
    }
    if (full) {
      unlink(table, *entry);
    }
    __builtin_memcpy(entry->uuid, uuid, VPMU_UUID_SIZE);
    entry->older = table.newest;
    table.newest = entry;
    ++table.size;
  }
  entry->withdrawn = grant == nullptr;
  if (grant != nullptr) {
    entry->grant = *grant;
  }
  return VPMU_OK;
}

}  // namespace

[[gnu::cold]] vpmu_status vpmu_assignments_set(vpmu_assignments* table,
                                               const uint8_t uuid[VPMU_UUID_SIZE],
                                               const vpmu_grant* grant) {
  return put(*table, uuid, grant);
}

[[gnu::cold]] vpmu_status vpmu_assignments_withdraw(vpmu_assignments* table,
                                                    const uint8_t uuid[VPMU_UUID_SIZE]) {
  return put(*table, uuid, nullptr);
}

[[gnu::cold]] vpmu_status vpmu_assignments_clear(vpmu_assignments* table,
                                                 const uint8_t uuid[VPMU_UUID_SIZE]) {
  vpmu_assignment* entry = find(*table, uuid);
  if (entry == nullptr) {
    return VPMU_ERROR_NO_ASSIGNMENT;
  }
  unlink(*table, *entry);
  table->deallocate(entry);
  return VPMU_OK;
}

[[gnu::cold]] const vpmu_assignment* vpmu_assignments_get(const vpmu_assignments* table,
                                                          const uint8_t uuid[VPMU_UUID_SIZE]) {
  const vpmu_assignment* entry = find(*table, uuid);
  return entry != nullptr && !entry->withdrawn ? entry : nullptr;
}

[[gnu::cold]] const vpmu_assignment* vpmu_assignments_next(const vpmu_assignments* table,
                                                           const uint8_t uuid[VPMU_UUID_SIZE]) {
  const vpmu_assignment* next = nullptr;
  for (const vpmu_assignment* entry = table->newest; entry != nullptr; entry = entry->older) {
    if (!entry->withdrawn && compare(entry->uuid, uuid) > 0 &&
        (next == nullptr || compare(entry->uuid, next->uuid) < 0)) {
      next = entry;
    }
  }
  return next;
}

[[gnu::cold]] const vpmu_grant* vpmu_assignments_decide(const vpmu_assignments* table,
                                                        const uint8_t uuid[VPMU_UUID_SIZE],
                                                        const vpmu_grant* asked) {
  const vpmu_assignment* entry = find(*table, uuid);
  if (entry == nullptr) {
    return asked;
  }
  return entry->withdrawn ? nullptr : &entry->grant;
}
