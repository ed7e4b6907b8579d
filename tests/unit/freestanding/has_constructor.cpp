// SPDX-License-Identifier: MIT
volatile int source;
int copied_at_startup = source;
