// SPDX-License-Identifier: MIT
#include "platform/console.h"

#include "arch.h"

namespace guest::console {
namespace {

constexpr uintptr_t kData = 0x00;
constexpr uintptr_t kFlags = 0x18;
constexpr uint32_t kTransmitFull = 1 << 5;

constexpr unsigned kXenConsoleIo = 18;
constexpr unsigned kXenConsoleWrite = 0;

uintptr_t uart;  // 0 in dom0, from which Xen keeps it.

}  // namespace

void init(const DeviceTree& tree) {
  if (const auto node = tree.compatible({"arm,pl011", "arm,sbsa-uart"})) {
    uart = tree.address(node, 0);
  }
}

void put(std::string_view text) {
  if (uart == 0) {
    arch::xen_hypercall(kXenConsoleIo, kXenConsoleWrite, text.size(),
                        reinterpret_cast<uintptr_t>(text.data()));
    return;
  }
  for (const char character : text) {
    while ((arch::mmio_read(uart + kFlags) & kTransmitFull) != 0) {
    }
    arch::mmio_write(uart + kData, character);
  }
}

}  // namespace guest::console
