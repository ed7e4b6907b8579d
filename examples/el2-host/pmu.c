/* SPDX-License-Identifier: MIT */
/* The port: every call of the library that concerns a PMU.  The steps are the porting guide's. */
#include "host.h"

#define MDCR_TPMCR (1U << 5)
#define MDCR_TPM (1U << 6)

/* The library keeps pointers to the first two. */
static struct vpmu_arm_host host;
static struct vpmu_events open_events;
static struct vpmu_cpu* cpu;

void vpmu_port_assertion_failed(const char* call, const char* problem) { stop(call, problem); }

static void check(enum vpmu_status status) {
  if (status != VPMU_OK) {
    stop("vpmu", vpmu_status_text(status));
  }
}

/* The library owns no memory.  What it is given is aligned for uint64_t, and never moves. */
static void* allocate(size_t size) {
  static uint64_t heap[2048];
  static size_t used;
  void* const memory = &heap[used];

  used += (size + sizeof *heap - 1) / sizeof *heap;
  if (used > sizeof heap / sizeof *heap) {
    stop("host", "out of memory");
  }
  return memory;
}

/* Step 2: take over this CPU's PMU, and trap every access of a guest's. */
void pmu_start(void) {
  static const struct vpmu_filter tenant; /* All zeroes: the events of the guest's own core. */
  const struct vpmu_arm_core core = {.clock_hz = READ(cntfrq_el0),
                                     .midr = READ(midr_el1),
                                     .pmu_version = BITS(READ(id_aa64dfr0_el1), 11, 8),
                                     .has_el3 = BITS(READ(id_aa64pfr0_el1), 15, 12) != 0};

  check(vpmu_arm_probe(&core, &host));
  check(vpmu_arm_open_events(&host, &tenant, &open_events));
  cpu = allocate(vpmu_cpu_size());
  check(vpmu_arm_cpu_start(cpu, &core, &host));
  WRITE(mdcr_el2, MDCR_TPM | MDCR_TPMCR | host.counters); /* The low bits are HPMN. */
}

/* Step 3: give a vCPU its PMU. */
void pmu_create(struct vcpu* vcpu) {
  vcpu->pmu = allocate(vpmu_vcpu_size(vcpu->policy.counters));
  check(vpmu_arm_vcpu_init(vcpu->pmu, &host, &vcpu->policy));
  vpmu_arm_vcpu_set_events(vcpu->pmu, &open_events);
}

/* Step 4: do the work that a call returns, before the guest runs again. */
static void do_work(struct vcpu* vcpu, unsigned work) {
  if (work & VPMU_WORK_LINE) {
    vgic_set_line(vcpu, IRQ_PMU, vpmu_vcpu_line(vcpu->pmu));
  }
  if (work & VPMU_WORK_TIMER) {
    vcpu->pmu_deadline = vpmu_vcpu_deadline(vcpu->pmu);
  }
}

/* Step 5: the world switch. */
void pmu_switch_in(struct vcpu* vcpu) { do_work(vcpu, vpmu_vcpu_load(vcpu->pmu, cpu)); }
void pmu_switch_out(struct vcpu* vcpu) {
  do_work(vcpu, vpmu_vcpu_unload(vcpu->pmu, /*idle=*/vcpu->waiting));
}

/* Step 6: serve a trapped MRS or MSR; or from a 32-bit program, an MRC or MCR. */
void pmu_trap(struct vcpu* vcpu, uint32_t syndrome, bool aarch32) {
  const bool user = BITS(READ(spsr_el2), 3, 0) == 0;
  const bool is_read = syndrome & 1;
  uint64_t* const operand = &vcpu->x[BITS(syndrome, 9, 5)];
  uint64_t value = *operand;
  const unsigned result = aarch32 ? vpmu_arm_cp15_32(vcpu->pmu, syndrome, user, &value)
                                  : vpmu_arm_sysreg(vcpu->pmu, syndrome, user, &value);

  if (result & VPMU_ARM_FORBIDDEN) {
    inject_exception(syndrome);
  } else if (result & (VPMU_ARM_UNDEFINED | VPMU_ARM_NOT_PMU)) { /* We emulate nothing else. */
    inject_exception(SYNDROME_UNDEFINED);
  } else {
    *operand = is_read ? value : *operand;
    skip_instruction();
    do_work(vcpu, result);
  }
}

/* Step 7: a physical counter has overflowed. */
void pmu_interrupt(struct vcpu* vcpu) {
  const unsigned work = vpmu_cpu_interrupt(cpu, vcpu->pmu);

  do_work(vcpu, work);
  if (work & VPMU_INTERRUPT_STUCK) {
    gic_mask(IRQ_PMU);
  }
}

/* Step 8: limit the guest's interrupts.  A line that it leaves high may drop until the deadline. */
void pmu_end_of_interrupt(struct vcpu* vcpu) {
  if (vpmu_vcpu_line(vcpu->pmu)) {
    do_work(vcpu, vpmu_vcpu_resample(vcpu->pmu));
  }
}

void pmu_tick(struct vcpu* vcpu) {
  if (vcpu->pmu_deadline != 0 && vcpu->pmu_deadline <= vpmu_port_now()) {
    vcpu->pmu_deadline = 0;
    do_work(vcpu, vpmu_vcpu_timer(vcpu->pmu));
  }
}
