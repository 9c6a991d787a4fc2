# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Each bpf/NAME.bpf.c becomes NAME.skel.h. The objects suit every little-endian architecture.

BPF_CLANG ?= $(if $(shell command -v clang-19),clang-19,clang)
BPFTOOL ?= $(firstword $(shell command -v bpftool) /usr/sbin/bpftool)
BPF_CFLAGS = -target bpfel -mcpu=v3 -O2 -g -Wall -Werror -Iinclude \
	-idirafter /usr/include/$(shell gcc -print-multiarch) -fdebug-prefix-map=$(CURDIR)=.

GENERATED += $(patsubst bpf/%.bpf.c,$(B)/generated/%.skel.h,$(wildcard bpf/*.bpf.c))

$(B)/obj/%.bpf.o: %.bpf.c
	$(call say,BPF)
	@mkdir -p $(@D)
	$(Q)$(BPF_CLANG) $(BPF_CFLAGS) -MD -MP -c -o $@ $<

# Linking drops the DWARF and keeps the BTF.
$(B)/generated/%.skel.h: $(B)/obj/bpf/%.bpf.o
	$(call say,SKEL)
	@mkdir -p $(@D)
	$(Q)$(BPFTOOL) gen object $(<:.o=.linked.o) $<
	$(Q)$(BPFTOOL) gen skeleton $(<:.o=.linked.o) name $*_bpf >$@
