// SPDX-License-Identifier: MIT
// One vCPU of the library on a fake CPU, and what the fuzzer does to it on every architecture.
#pragma once

#include <span>
#include <vector>

#include "input.h"
#include "vpmu/vpmu.h"

namespace fuzz {

class Machine {
 public:
  virtual ~Machine() = default;

  // Makes accesses, restores and walks as the input says, with runs and world switches between.
  void exercise();

 protected:
  explicit Machine(Input& input) : in(input) {}

  virtual vpmu_vcpu* vcpu() = 0;
  virtual const vpmu_policy& policy() const = 0;
  virtual void load() = 0;
  virtual void unload(bool idle) = 0;

  // Each is of the loaded vCPU. The first returns false if the access was refused.
  virtual bool access() = 0;
  virtual void run() = 0;
  virtual void end_interrupt() = 0;
  virtual bool told_line() const = 0;

  // A bit for each physical counter that is started. It checks what each is set to count.
  virtual uint32_t checked_slots() = 0;
  virtual void walk_stack() = 0;

  bool allows(unsigned event) const;

  Input& in;

 private:
  std::vector<uint8_t> vcpu_bytes();
  void try_access();
  void try_restore();
};

// A valid policy, whose filter names some of `events`.
vpmu_policy some_policy(Input& in, unsigned counters, unsigned most_physical,
                        std::initializer_list<uint16_t> events);

}  // namespace fuzz
