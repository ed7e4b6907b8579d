# SPDX-License-Identifier: MIT
# A minimal hypervisor that switches two conformance guests.  docs/porting/guide.md explains it.
#   make -C examples/el2-host run [WORDS="what the guests are to check"]

# vpmu's source tree.
TOP := ../..
OUT := $(TOP)/build/el2-host
GUEST := $(OUT)/guest/Image
CROSS := aarch64-linux-gnu-
QEMU := qemu-system-aarch64
CPU := cortex-a57
WORDS := switches=10 leak registers access counting interrupt switching

# The host saves no vector register.  Its MMU is off, so its accesses must be aligned.
FLAGS := -O2 -Wall -Wextra -Werror -ffreestanding -fno-stack-protector -fno-pie -MMD \
         -mgeneral-regs-only -mstrict-align -DVPMU_ASSERTIONS -I. -I$(TOP)/vpmu/include
LIBRARY_FLAGS := -std=c++20 -nostdinc++ -fno-exceptions -fno-rtti -fno-threadsafe-statics -I$(TOP)/vpmu

LIBRARY := $(patsubst $(TOP)/%,$(OUT)/%.o,$(wildcard $(TOP)/vpmu/core/*.cpp $(TOP)/vpmu/arm/*.cpp))
OBJECTS := $(patsubst %,$(OUT)/%.o,$(wildcard *.S *.c)) $(LIBRARY)

$(OUT)/host.elf: $(OBJECTS)
	$(CROSS)ld --nmagic --no-warn-rwx-segments -z noexecstack -Ttext=0x40200000 -o $@ $^

$(OUT)/%.cpp.o: $(TOP)/%.cpp
	@mkdir -p $(@D)
	$(CROSS)g++ $(FLAGS) $(LIBRARY_FLAGS) -c $< -o $@

$(OUT)/%.o: %
	@mkdir -p $(@D)
	$(CROSS)gcc $(FLAGS) -c $< -o $@

.PHONY: run $(OUT)/guest/Image
$(OUT)/guest/Image:
	test -f $(@D)/build.ninja || \
	    meson setup --cross-file $(TOP)/guest/baremetal/arm/arm64.ini $(@D) $(TOP)/guest/baremetal
	meson compile -C $(@D)

# Under -icount an instruction takes one cycle, which the guests' exact counts assume.
run: $(OUT)/host.elf $(GUEST)
	$(QEMU) -M virt,virtualization=on,gic-version=2 -cpu $(CPU) -nographic -nic none \
	    -icount shift=0,sleep=off -kernel $< -append "$(WORDS)" \
	    -device loader,file=$(GUEST),addr=0x40400000 -device loader,file=$(GUEST),addr=0x40600000 \
	    | tee $(OUT)/log
	! grep -Eq ': (check \S+ fail|error)' $(OUT)/log && grep -q 'both guests are off' $(OUT)/log

-include $(wildcard $(OBJECTS:.o=.d))
