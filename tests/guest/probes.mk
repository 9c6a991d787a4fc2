# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Variants of one site's probe, for the tests of the loader.

SITE_FLAGS_first := -DSTEP=1
SITE_FLAGS_second := -DSTEP=100
SITE_FLAGS_narrow := -DSTEP=1 -DBAD_MEMBER
SITE_FLAGS_unverifiable := -DSTEP=1 -DUNVERIFIABLE
SITE_PROBES := $(patsubst %,$(B)/tests/site_%.bpf.o,first second narrow unverifiable)

test-tools: $(SITE_PROBES)

$(SITE_PROBES): $(B)/tests/site_%.bpf.o: tests/guest/node/site.bpf.c include/uapi/kmetric_probe.h
	$(call say,BPF)
	@mkdir -p $(@D)
	$(Q)$(BPF_CLANG) $(BPF_CFLAGS) $(SITE_FLAGS_$*) -c -o $@ $<
