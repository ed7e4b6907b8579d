# SPDX-License-Identifier: GPL-2.0-only
obj-y += assignment.o
obj-y += boot.init.o
obj-y += breakpoint.o
obj-y += control.o
obj-y += domain.o
obj-y += grace.o
obj-y += host.o
obj-y += irq.o
obj-y += lookup.o
obj-y += policy.o
obj-y += sample.o
obj-y += sampler.o
obj-y += shared.o
obj-y += stack.o
obj-y += trap.o
obj-y += usage.o
obj-y += vcpu.o
obj-y += watch.o
obj-$(CONFIG_ARM_64) += arm64/absent.o
obj-$(CONFIG_ARM_64) += arm64/absent-probe.o
obj-$(CONFIG_ARM_64) += arm64/direct.o
obj-$(CONFIG_ARM_64) += arm64/exception.o
obj-$(CONFIG_ARM_64) += arm64/sysreg.o
obj-y += $(ARCH)/fastpath.o
obj-y += library.o

# What the fast path calls.  These come first, so that the linker keeps their
# copies of inline functions.
fast-$(CONFIG_ARM_64) := arm/sysreg.o
fast-y += arm/cp15.o
library-y := $(fast-y) arm/api.o arm/event_sets.o arm/measure.o arm/stack32.o
library-y += core/status.o
library-$(CONFIG_ARM_64) += arm/stack.o
library-objs := $(addprefix lib/,$(library-y))
targets += $(library-objs)

CFLAGS-y += -I$(srcdir)/lib/include

# Optimised in debug builds too, where a guest's traps should cost the same.
library-flags := -std=c++20 -O2 -g -Wall -Wextra -Werror -Wframe-larger-than=256
library-flags += -ffreestanding -nostdinc++ -fno-exceptions -fno-rtti
library-flags += -fno-threadsafe-statics -fno-stack-protector -fno-pic -fno-pie
library-flags += -fno-asynchronous-unwind-tables -fno-unwind-tables
library-flags += $(filter -m%,$(XEN_CFLAGS))
# 32-bit Xen checks alignment.
library-flags += $(if $(CONFIG_ARM_32),-mno-unaligned-access)
library-flags += -I$(srcdir)/lib -I$(srcdir)/lib/include -I$(srcdir)/$(ARCH)

ifeq ($(CONFIG_ARM_64),y)
# arm64/fastpath.S does not save these.
spared-registers := 8 9 10 11 12 13 14 15 17 18
fast-objs := $(addprefix $(obj)/lib/,$(fast-y))
$(fast-objs): private library-flags += $(addprefix -ffixed-x,$(spared-registers))
check-spared = $(SHELL) $(srcdir)/arm64/check-spared $(NM) $(OBJDUMP) "$(spared-registers)" $(fast-objs) &&
endif

quiet_cmd_cxx_o_cpp = CXX     $@
cmd_cxx_o_cpp = $(CXX) -MMD -MP -MF $(depfile) $(library-flags) -c $< -o $@

$(obj)/lib/%.o: $(src)/lib/%.cpp FORCE
	$(call if_changed_dep,cxx_o_cpp)

quiet_cmd_library = LD      $@
cmd_library = $(check-spared) \
              $(SHELL) $(srcdir)/lib/check-freestanding $(NM) $(OBJDUMP) $(real-prereqs) && \
              $(LD) $(XEN_LDFLAGS) -r --force-group-allocation -T $(srcdir)/library.lds \
              -o $@ $(real-prereqs)

$(obj)/library.o: $(addprefix $(obj)/,$(library-objs)) FORCE
	$(call if_changed,library)
