// SPDX-License-Identifier: MIT
// What each of QEMU's machines provides. An image is linked with one of them.
#pragma once

namespace guest {

// Afterwards the serial port, exceptions and user mode work.
void board_init();

void board_put(char character);
char board_get();

// Says whether there is a second CPU, which then runs `function` for good.
bool board_start_second_cpu(void (*function)());

}  // namespace guest
