/* SPDX-License-Identifier: MIT */
/* The UART and GICv2 of QEMU's virt board, and as much of each as the guest needs emulated. */
#include "host.h"

enum {
  GIC_DISTRIBUTOR_ON = 0x08000000,
  GIC_SET_ENABLE = 0x08000100,
  GIC_CLEAR_ENABLE = 0x08000180,
  GIC_SET_PENDING = 0x08000200,
  GIC_CPU_ON = 0x08010000,
  GIC_PRIORITY_MASK = 0x08010004,
  GIC_ACKNOWLEDGE = 0x0801000c,
  GIC_END = 0x08010010,
  UART_DATA = 0x09000000,
};
#define DEVICE(address) (*(volatile uint32_t*)(address))

void print(const char* text) {
  while (*text) {
    DEVICE(UART_DATA) = (uint8_t)*text++;
  }
}

void print_number(uint64_t number) {
  if (number >= 10) {
    print_number(number / 10);
  }
  DEVICE(UART_DATA) = '0' + number % 10;
}

static void print_line(const char* who, const char* text) {
  print(who);
  print(": ");
  print(text);
  print("\n");
}

void stop(const char* who, const char* why) {
  print_line(who, why);
  for (;;) {
    __asm__ volatile("mov x0, %0; smc #0" : : "r"(0x84000008UL) : "x0"); /* PSCI's SYSTEM_OFF */
  }
}

void gic_start(void) {
  DEVICE(GIC_SET_ENABLE) = 1U << IRQ_PMU | 1U << IRQ_HOST_TIMER;
  DEVICE(GIC_PRIORITY_MASK) = 0xff;
  DEVICE(GIC_DISTRIBUTOR_ON) = 1;
  DEVICE(GIC_CPU_ON) = 1;
}

void gic_mask(unsigned irq) { DEVICE(GIC_CLEAR_ENABLE) = 1U << irq; }
unsigned gic_acknowledge(void) { return DEVICE(GIC_ACKNOWLEDGE); }
void gic_end(unsigned irq) { DEVICE(GIC_END) = irq; }

/* A guest's interrupts are levels: one whose line falls before it is taken is never taken. */
void vgic_set_line(struct vcpu* vcpu, unsigned irq, bool high) {
  vcpu->lines = (vcpu->lines & ~(1U << irq)) | (uint32_t)high << irq;
}

/* All have one priority, so none interrupts the handler of another. */
unsigned vgic_next(const struct vcpu* vcpu) {
  const uint32_t pending = (vcpu->lines | vcpu->pended) & vcpu->enabled;
  return pending && !vcpu->active ? __builtin_ctz(pending) : IRQ_NONE;
}

uint32_t device_read(struct vcpu* vcpu, uint64_t address) {
  if (address != GIC_ACKNOWLEDGE) {
    return 0;
  }
  const unsigned irq = vgic_next(vcpu);
  if (irq != IRQ_NONE) {
    vcpu->active = 1U << irq;
    vcpu->pended &= ~vcpu->active;
  }
  return irq;
}

void device_write(struct vcpu* vcpu, uint64_t address, uint32_t value) {
  if (address == GIC_SET_ENABLE) {
    vcpu->enabled |= value;
  } else if (address == GIC_CLEAR_ENABLE) {
    vcpu->enabled &= ~value;
  } else if (address == GIC_SET_PENDING) {
    vcpu->pended |= value;
  } else if (address == GIC_END) {
    if (vcpu->active == 1U << IRQ_PMU) {
      pmu_end_of_interrupt(vcpu);
    }
    vcpu->active = 0;
  } else if (address == UART_DATA && value == '\n') {
    vcpu->text[vcpu->text_length] = '\0';
    vcpu->text_length = 0;
    print_line(vcpu->name, vcpu->text);
  } else if (address == UART_DATA && vcpu->text_length < sizeof vcpu->text - 1) {
    vcpu->text[vcpu->text_length++] = (char)value;
  }
}

/* All that the library needs of a C library. */
void* memset(void* to, int value, size_t size) {
  while (size--) {
    ((char*)to)[size] = (char)value;
  }
  return to;
}

void* memcpy(void* to, const void* from, size_t size) {
  while (size--) {
    ((char*)to)[size] = ((const char*)from)[size];
  }
  return to;
}
