// SPDX-License-Identifier: MIT
// Takes a trapped access to code that is compiled for its register and direction, so that all of
// the decoding folds away. Each such handler passes on whatever is out of the ordinary.
#pragma once

#include "arm/trap.hpp"

namespace vpmu::arm {

// For the kernel's accesses. `index` is the register's position in its group.
using Handler = unsigned (*)(vpmu_vcpu* vcpu, uint32_t syndrome, uint64_t* value, size_t index);

// How one instruction set reaches single registers.
template <class Set>
concept InstructionSet = requires(uint32_t syndrome, RegisterInfo info) {
  Width{Set::kWidth};
  bool{Set::has(info)};
  // The fields that select a register, apart from CRn, CRm and op2, and what they are for `info`.
  uint32_t{Set::kSpace};
  uint32_t{Set::space_of(info)};
  bool{Set::operand_is_valid(syndrome)};
};

template <InstructionSet Set>
[[gnu::noinline]] unsigned any_access(vpmu_vcpu* vcpu, uint32_t syndrome, uint64_t* value,
                                      bool user) {
  const Access access = decode(syndrome, user);
  if (!Set::has(access.info) || (syndrome & Set::kSpace) != Set::space_of(access.info)) {
    return VPMU_ARM_NOT_PMU;
  }
  return Set::operand_is_valid(syndrome) ? carry_out(*vcpu, access, Set::kWidth, *value)
                                         : VPMU_ARM_UNDEFINED;
}

template <InstructionSet Set>
unsigned any_register(vpmu_vcpu* vcpu, uint32_t syndrome, uint64_t* value, size_t) {
  return any_access<Set>(vcpu, syndrome, value, /*user=*/false);
}

// The bits of a syndrome that choose its handler: op2, CRm and the direction.
constexpr unsigned kKeys = 256;
constexpr uint32_t syndrome_of(unsigned key, unsigned crn) {
  return iss::kCrn.make(crn) | iss::kOp2.make(key >> 5) | (key & 0x1f);
}

inline unsigned key_of(uint32_t syndrome) {
  uint32_t high = syndrome >> 12 & 0xff;
  asm("" : "+r"(high));  // Or GCC narrows the mask below, and misses the bit-field insertion.
  return (high & ~0x1fU) | (syndrome & 0x1f);
}

constexpr bool is_numbered(Register name) {
  return name == Register::kCount || name == Register::kType;
}

// Checks what the key leaves out.
template <InstructionSet Set, RegisterInfo kInfo>
constexpr bool matches(uint32_t syndrome) {
  constexpr unsigned kShift = iss::kCrn.low;
  constexpr uint32_t kChecked = Set::kSpace | iss::kCrn.mask();
  constexpr uint32_t kExpected =
      Set::space_of(kInfo) | iss::kCrn.make(is_numbered(kInfo.name) ? 14 : 9);
  return (syndrome >> kShift & kChecked >> kShift) == kExpected >> kShift &&
         Set::operand_is_valid(syndrome);
}

template <InstructionSet Set, RegisterInfo kInfo, bool kRead>
constexpr Handler handler_of();

// For an access that has kInfo's key, but is to another register: c9 shares with PMEVTYPER<n>.
template <InstructionSet Set, RegisterInfo kInfo, bool kRead>
constexpr Handler handler_after() {
  if constexpr (is_numbered(kInfo.name)) {
    return any_register<Set>;
  } else {
    return handler_of<Set, kTypeInfo, kRead>();
  }
}

// Whether a read of it can tell that an overflow has yet to be collected.
constexpr bool shows_overflows(Register name) {
  return is_count(name) || name == Register::kOverflowSet || name == Register::kOverflowClear;
}

// The writes that trap in a direct guest's overflow handler, or when it switches tasks.
constexpr bool is_hot_when_direct(Register name) {
  return name == Register::kControl || name == Register::kOverflowClear ||
         name == Register::kInterruptSet || name == Register::kInterruptClear ||
         name == Register::kType;
}

template <InstructionSet Set, RegisterInfo kInfo>
[[gnu::noinline, gnu::flatten]] unsigned direct_write(vpmu_vcpu* vcpu, uint32_t, uint64_t* value,
                                                      size_t index) {
  if (kInfo.name == Register::kType) {
    vcpu->read_access_state();
  }
  perform_direct(*vcpu, {kInfo, static_cast<unsigned>(index), false, false}, Set::kWidth, *value);
  return to_c(vcpu->core().take_work());
}

template <InstructionSet Set, RegisterInfo kInfo, bool kRead>
[[gnu::noinline, gnu::flatten]] unsigned one_register(vpmu_vcpu* vcpu, uint32_t syndrome,
                                                      uint64_t* value, size_t index) {
  constexpr Register kName = kInfo.name;
  if (!matches<Set, kInfo>(syndrome)) [[unlikely]] {
    return handler_after<Set, kInfo, kRead>()(vcpu, syndrome, value, index);
  }
  Access access{kInfo, static_cast<unsigned>(index), kRead, false};
  if (vcpu->in_hardware()) [[unlikely]] {
    if constexpr (Set::kWidth == Width::k64 && !kRead && is_hot_when_direct(kName)) {
      if (exists(*vcpu, access)) {
        return direct_write<Set, kInfo>(vcpu, syndrome, value, index);
      }
    }
    return any_register<Set>(vcpu, syndrome, value, index);
  }
  if (refusal(*vcpu, access) != 0) [[unlikely]] {
    return any_register<Set>(vcpu, syndrome, value, index);
  }
  GuestCounters<Bank>& counters = vcpu->core().counters();
  constexpr bool kWritesCount = !kRead && is_count(kName);
  if constexpr (kWritesCount) {
    counters.halt(counter_of(access));
  }
  if ((!kRead || shows_overflows(kName)) && !counters.up_to_date()) [[unlikely]] {
    return any_register<Set>(vcpu, syndrome, value, index);
  }
  perform(*vcpu, access, Set::kWidth, *value);
  if constexpr (kWritesCount) {
    counters.release();
  }
  // Neither a read nor a new count moves the line.
  return kRead || kWritesCount ? 0 : to_c(vcpu->core().take_work());
}

// Tries one of Pmu's plain accesses, without the checks that a counting counter has passed already.
template <InstructionSet Set, RegisterInfo kInfo, bool kRead>
[[gnu::noinline, gnu::flatten]] unsigned shortcut(vpmu_vcpu* vcpu, uint32_t syndrome,
                                                  uint64_t* value, size_t index) {
  bool done = false;
  if (!matches<Set, kInfo>(syndrome)) [[unlikely]] {
    if constexpr (!is_numbered(kInfo.name)) {
      return handler_after<Set, kInfo, kRead>()(vcpu, syndrome, value, index);
    }
  } else if (kInfo.name == Register::kCount) {
    done = vcpu->read_plain(index, *value);
  } else if (kInfo.name == Register::kType) {
    done = vcpu->write_type_plain(index, static_cast<uint32_t>(*value));
  } else {
    done = vcpu->write_control_plain(static_cast<uint32_t>(*value));
  }
  if (!done) [[unlikely]] {
    return one_register<Set, kInfo, kRead>(vcpu, syndrome, value, index);
  }
  vcpu->core().count_trap();
  return kInfo.name == Register::kControl ? to_c(vcpu->core().take_work()) : 0;
}

template <InstructionSet Set, RegisterInfo kInfo, bool kRead>
constexpr Handler handler_of() {
  constexpr Register kName = kInfo.name;
  if constexpr (Set::kWidth == Width::k64 &&
                (kRead ? kName == Register::kCount
                       : kName == Register::kType || kName == Register::kControl)) {
    return shortcut<Set, kInfo, kRead>;
  } else {
    return one_register<Set, kInfo, kRead>;
  }
}

// Whether a driver makes the access often enough to earn a handler.
constexpr bool is_common(const Access& access) {
  switch (access.info.name) {
    case Register::kEvents0:
    case Register::kEvents1:
    case Register::kEvents2:
    case Register::kEvents3:
    case Register::kMachine:
    case Register::kIncrement:
    case Register::kOverflowSet:
      return false;
    default:
      return true;
  }
}

struct alignas(2 * sizeof(size_t)) Route {
  Handler handler;
  size_t index;
};

template <InstructionSet Set, unsigned kKey>
constexpr Route route_of() {
  constexpr Access kInC9 = decode(syndrome_of(kKey, 9), false);
  constexpr Access kAccess =
      Set::has(kInC9.info) && is_common(kInC9) ? kInC9 : decode(syndrome_of(kKey, 14), false);
  if constexpr (!Set::has(kAccess.info)) {
    return {any_register<Set>, 0};
  } else if constexpr (kAccess.index == kCycleCounter) {
    return {one_register<Set, kAccess.info, kAccess.read>, kAccess.index};
  } else {
    return {handler_of<Set, kAccess.info, kAccess.read>(), kAccess.index};
  }
}

struct Routes {
  Route at[kKeys];
};

template <InstructionSet Set, unsigned kKey = 0>
constexpr void fill(Routes& routes) {
  if constexpr (kKey < kKeys) {
    routes.at[kKey] = route_of<Set, kKey>();
    fill<Set, kKey + 1>(routes);
  }
}

template <InstructionSet Set>
unsigned from_kernel(vpmu_vcpu* vcpu, uint32_t syndrome, uint64_t* value) {
  static constexpr Routes kRoutes = [] {
    Routes routes{};
    fill<Set>(routes);
    return routes;
  }();
  const Route* route = &kRoutes.at[key_of(syndrome)];
  asm("" : "+r"(route));  // Or GCC works the address out twice.
  return route->handler(vcpu, syndrome, value, route->index);
}

// A read that EL0 may make is the same as the kernel's.
template <InstructionSet Set>
[[gnu::noinline, gnu::flatten]] unsigned from_user(vpmu_vcpu* vcpu, uint32_t syndrome,
                                                   uint64_t* value) {
  const Access access = decode(syndrome, /*user=*/true);
  return access.read && !vcpu->in_hardware() && (access.info.read & vcpu->user_enable()) != 0
             ? from_kernel<Set>(vcpu, syndrome, value)
             : any_access<Set>(vcpu, syndrome, value, /*user=*/true);
}

template <InstructionSet Set>
unsigned dispatch(vpmu_vcpu* vcpu, uint32_t syndrome, bool user, uint64_t* value) {
  return user ? from_user<Set>(vcpu, syndrome, value) : from_kernel<Set>(vcpu, syndrome, value);
}

}  // namespace vpmu::arm
