# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Each tests/fuzz/fuzz_NAME.c is a libFuzzer target. The other files there are shared.

FUZZ_CC ?= clang-19
FUZZ_TIME ?= 600
FUZZ ?= $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_SUPPORT := $(filter-out tests/fuzz/fuzz_%,$(wildcard tests/fuzz/*.c))

.PHONY: fuzz fuzz-targets run-fuzz build-fuzz

# Under the sanitizers, a list of a million hosts takes as long as thousands of other inputs.
fuzz: GOAL := run-fuzz
fuzz-targets: GOAL := build-fuzz
fuzz fuzz-targets:
	@$(MAKE) --no-print-directory B=$(B)/fuzz CC=$(FUZZ_CC) CFLAGS='-O1 -g' \
		CPPFLAGS=-DHOSTLIST_MAX_NAMES=5000 SANITIZE=address,undefined,fuzzer-no-link $(GOAL)

build-fuzz: $(FUZZ:%=$(B)/fuzz_%)
run-fuzz: $(FUZZ:%=run-fuzz-%)

# The corpus stays, so each run goes on from the last.
run-fuzz-%: $(B)/fuzz_%
	@mkdir -p $(B)/corpus/$* $(B)/found
	@FUZZ_SEEDS=$(B)/corpus/$* UBSAN_OPTIONS=print_stacktrace=1 $< -max_total_time=$(FUZZ_TIME) \
		-max_len=16384 -timeout=25 -print_funcs=0 -close_fd_mask=2 \
		-artifact_prefix=$(B)/found/$*- \
		$(FUZZ_FLAGS) $(B)/corpus/$* 2>$(B)/$*.log || { tail -n 80 $(B)/$*.log; exit 1; }
	@echo "$*: $$(grep DONE $(B)/$*.log)"

$(B)/obj/fuzz.a: $(call objects,$(FUZZ_SUPPORT))
	$(Q)rm -f $@ && $(AR) qcs $@ $^

# See confined.c, and the ends of the targets.
$(B)/fuzz_%_config: WRAPPED := open dlopen getpwnam_r getaddrinfo socket
$(B)/fuzz_region: WRAPPED := sched_yield
$(B)/fuzz_samplers: WRAPPED := sampler_read inotify_init1

# The two daemons have functions of the same names.
$(B)/fuzz_collector_config $(B)/fuzz_samplers: DAEMON := collector
$(B)/fuzz_aggregator_config $(B)/fuzz_puller: DAEMON := aggregator

$(B)/fuzz_%: $(B)/obj/tests/fuzz/fuzz_%.o $(B)/obj/fuzz.a $(filter-out %/cli.a,$(ARCHIVES))
	$(call say,LD)
	$(Q)$(CC) $(ALL_LDFLAGS) -fsanitize=fuzzer $(WRAPPED:%=-Wl,--wrap=%) -o $@ $< \
		$(patsubst %,$(B)/obj/%.a,fuzz $(DAEMON) store lib) $(LIBS)
