/* SPDX-License-Identifier: MIT */
/* What any hypervisor has already: guests' memory, a scheduler and a handler of traps. */
#include <vpmu/arm-guest.h>

#include "host.h"

/* Memory is in blocks of 2 MiB: QEMU's device tree, the host, and one for each guest. */
#define BLOCK_SIZE 0x200000UL
#define DEVICE_TREE 0x40000000UL
#define GUEST_START (DEVICE_TREE + BLOCK_SIZE) /* Where a guest sees its own block. */
#define STAGE2_READ_ONLY 0x77dU                /* A block of normal memory. */
#define STAGE2_WRITABLE 0x7fdU
#define VTCR_2_GIB 0x80000021U /* Stage 2 has one level, of 1,024 blocks. */

#define HCR_GUEST 0x80082011U /* Stage 2; IRQs, WFI and SMC come to EL2; EL1 is AArch64. */
#define HCR_VIRTUAL_IRQ 0x80U
#define SCTLR_MMU_OFF 0x30d00800U
#define PSTATE_MASKED_EL1 0x3c5U

/*
 * The host looks at all deadlines on a tick of 50 us.  Debian's QEMU notices an event counter's
 * overflow only at an exception, so the tick also bounds that delay.  A turn is 0.6 ms, since a
 * guest takes a jump of over 0.5 ms in the time for a world switch.
 */
#define TICKS_PER_SECOND 20000
#define TICKS_PER_TURN 12

enum { CLASS_WFI = 0x01, CLASS_CP15 = 0x03, CLASS_SMC = 0x17, CLASS_SYSREG = 0x18 };
enum { CLASS_DATA_ABORT = 0x24 };

/* They differ, so that they are soon out of step, and one's state can't pass for the other's. */
static struct vcpu vcpus[2] = {{.name = "guest 1", .policy = {.counters = 6, .physical = 6}},
                               {.name = "guest 2", .policy = {.counters = 4, .physical = 4}}};

/* A real host also checks the condition of an AArch32 instruction, and steps its IT block. */
void skip_instruction(void) { WRITE(elr_el2, READ(elr_el2) + 4); }

/* Enters the guest's handler as the CPU would, with PAN, SSBS and the like. */
void inject_exception(uint32_t syndrome) {
  const struct vpmu_arm_interrupted from = {.pstate = READ(spsr_el2),
                                            .sctlr = READ(sctlr_el1),
                                            .id_aa64pfr1 = READ(id_aa64pfr1_el1),
                                            .id_aa64dfr1 = READ(id_aa64dfr1_el1),
                                            .id_aa64mmfr1 = READ(id_aa64mmfr1_el1)};
  WRITE(esr_el1, syndrome);
  WRITE(elr_el1, READ(elr_el2));
  WRITE(spsr_el1, from.pstate);
  WRITE(elr_el2, vpmu_arm_handler_address(READ(vbar_el1), from.pstate));
  WRITE(spsr_el2, vpmu_arm_handler_pstate(&from));
}

static void access_device(struct vcpu* vcpu, uint32_t syndrome) {
  const uint64_t address = READ(hpfar_el2) << 8 | BITS(READ(far_el2), 11, 0);
  uint64_t* const operand = &vcpu->x[BITS(syndrome, 20, 16)];

  if (BITS(syndrome, 6, 6)) {
    device_write(vcpu, address, *operand);
  } else {
    *operand = device_read(vcpu, address);
  }
  skip_instruction();
}

static void serve_trap(struct vcpu* vcpu) {
  const uint32_t syndrome = READ(esr_el2);
  const unsigned class = BITS(syndrome, 31, 26);

  vcpu->x[31] = 0;
  if (class == CLASS_SYSREG || class == CLASS_CP15) {
    pmu_trap(vcpu, syndrome, /*aarch32=*/class == CLASS_CP15);
  } else if (class == CLASS_DATA_ABORT) {
    access_device(vcpu, syndrome);
  } else if (class == CLASS_WFI) {
    vcpu->waiting = true;
    skip_instruction();
  } else if (class == CLASS_SMC) { /* The guest's only call of the firmware is to power off. */
    vcpu->off = true;
  } else {
    inject_exception(SYNDROME_UNDEFINED);
  }
}

/* Runs the guest until a physical interrupt is pending.  An idle guest keeps its turn. */
static void run(struct vcpu* vcpu) {
  for (;;) {
    vgic_set_line(vcpu, IRQ_GUEST_TIMER, READ(cntv_ctl_el0) == 5); /* On, unmasked and due. */
    const bool interrupted = vgic_next(vcpu) != IRQ_NONE;
    vcpu->waiting &= !interrupted;
    if (vcpu->waiting || vcpu->off) {
      __asm__ volatile("wfi");
      return;
    }
    WRITE(hcr_el2, HCR_GUEST | (interrupted ? HCR_VIRTUAL_IRQ : 0));
    if (enter_guest(vcpu->x) != EXIT_TRAP) {
      return;
    }
    serve_trap(vcpu);
  }
}

#define LOAD(name) WRITE(name, vcpu->name);
#define SAVE(name) vcpu->name = READ(name);

static void take_turn(struct vcpu* vcpu) {
  GUEST_REGISTERS(LOAD)
  pmu_switch_in(vcpu);
  for (unsigned ticks = 0; ticks < TICKS_PER_TURN;) {
    run(vcpu);
    const unsigned irq = gic_acknowledge();
    if (irq == IRQ_PMU) {
      pmu_interrupt(vcpu);
    } else if (irq == IRQ_HOST_TIMER) {
      WRITE(cnthp_tval_el2, READ(cntfrq_el0) / TICKS_PER_SECOND);
      pmu_tick(vcpu);
      ticks++;
    }
    gic_end(irq);
  }
  pmu_switch_out(vcpu);
  GUEST_REGISTERS(SAVE)
}

/* A guest is given the board's own device tree, which has the PMU and the command line. */
static void create_guest(uint64_t n) {
  static _Alignas(8192) uint64_t stage2[2][1024];

  stage2[n][DEVICE_TREE / BLOCK_SIZE] = DEVICE_TREE | STAGE2_READ_ONLY;
  stage2[n][GUEST_START / BLOCK_SIZE] = (GUEST_START + (n + 1) * BLOCK_SIZE) | STAGE2_WRITABLE;
  vcpus[n].vttbr_el2 = n << 48 | (uintptr_t)stage2[n];
  vcpus[n].sctlr_el1 = SCTLR_MMU_OFF;
  vcpus[n].spsr_el2 = PSTATE_MASKED_EL1;
  vcpus[n].elr_el2 = GUEST_START;
  vcpus[n].x[0] = DEVICE_TREE;
  pmu_create(&vcpus[n]);
}

_Noreturn void host_fault(void) { stop("host", "an exception at EL2"); }

_Noreturn void host_main(void) {
  WRITE(vtcr_el2, VTCR_2_GIB);
  WRITE(cnthctl_el2, 0); /* Keeps guests from the physical timer. */
  WRITE(cnthp_ctl_el2, 1);
  gic_start();
  pmu_start();
  create_guest(0);
  create_guest(1);

  uint64_t turns = 0;
  while (!vcpus[0].off || !vcpus[1].off) {
    take_turn(&vcpus[turns++ % 2]);
  }
  print("host: world switches: ");
  print_number(turns);
  stop("\nhost", "both guests are off");
}
