// SPDX-License-Identifier: MIT
// trap: executes BRK, as a debugger's breakpoint does, and so must end with SIGTRAP.

int main(void) {
  __asm__ volatile("brk #0");
  return 0;
}
