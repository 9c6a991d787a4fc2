# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
#   make          the programs, in build/bin
#   make demo     a collector and an aggregator on this machine
#   make demo-vm  the module, BPF and RDMA between two guests
#   make test     every test, guests included
#   make install  under PREFIX (/usr/local); install-dkms or install-module for the module
#   make deb      packages, in build/packages; also rpm and dist
#   make bench    the benchmarks
#   make man      brings the man pages up to date with --help
#   make lint     the formatter's check and the linters
#
# Each folder's *.mk file adds its own rules.

VERSION := 0.1.0
B ?= build

# CROSS_COMPILE=aarch64-linux-gnu- builds for another machine, given its libraries.
ifdef CROSS_COMPILE
CC := $(CROSS_COMPILE)gcc
AR := $(CROSS_COMPILE)ar
LD := $(CROSS_COMPILE)ld
OBJCOPY := $(CROSS_COMPILE)objcopy
MPICC := $(CROSS_COMPILE)mpicc
endif

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla -Werror
# SANITIZE=address,undefined or SANITIZE=thread, with a build folder (B) of its own.
SANITIZE_FLAGS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all)

ALL_CPPFLAGS = -std=gnu11 -D_GNU_SOURCE -DXXH_INLINE_ALL -DKMETRIC_VERSION='"$(VERSION)"' \
	-Iinclude -Iuser -isystem $(B)/generated $(CPPFLAGS)
ALL_CFLAGS = $(WARNINGS) -fPIC -fvisibility=hidden -fno-strict-aliasing -fstack-protector-strong \
	-ffunction-sections -fdata-sections -pthread $(SANITIZE_FLAGS) $(CFLAGS)
ALL_LDFLAGS = -pthread -Wl,--as-needed,--gc-sections,-z,relro,-z,now $(SANITIZE_FLAGS) $(LDFLAGS)
# Each program keeps only those that it calls.
LIBS = -levent_core -lsodium -linih -ljansson -lsqlite3 -lbpf -lrdmacm -libverbs -lm

# A folder named plugins holds shared objects, which are no part of the programs.
sources = $(sort $(shell find $(1) -name plugins -prune -o -name '*.c' ! -name main.c -print \
	2>/dev/null))
objects = $(patsubst %.c,$(B)/obj/%.o,$(1))

PARTS := cli collector aggregator store lib
ARCHIVES := $(PARTS:%=$(B)/obj/%.a)
PROGRAMS := $(B)/bin/kmetric $(B)/bin/kmetric-collector $(B)/bin/kmetric-aggregator
TIDY_SRCS = $(sort $(shell find include user tests -name '*.c' ! -name '*.bpf.c'))
# Headers that must exist before anything is compiled.
GENERATED :=

.PHONY: all clean
.DELETE_ON_ERROR:
.SECONDARY:
all: $(PROGRAMS)

Q := $(if $(V),,@)
say = $(if $(V),,@printf '  %-7s %s\n' $(1) $@)
define link
	$(call say,LD)
	@mkdir -p $(@D)
	$(Q)$(CC) $(ALL_LDFLAGS) -o $@ $(filter %.o %.a,$^) $(1) $(LIBS)
endef

include bpf/bpf.mk
include $(wildcard kmod/*.mk user/*/*.mk tests/*.mk tests/*/*.mk scripts/*.mk)

$(B)/obj/%.o: %.c | $(GENERATED)
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MD -MP -c -o $@ $<

$(foreach part,$(PARTS),$(eval $(B)/obj/$(part).a: $(call objects,$(call sources,user/$(part)))))
$(B)/obj/lib.a: $(call objects,$(call sources,include))
$(ARCHIVES):
	@mkdir -p $(@D)
	$(Q)rm -f $@ && $(AR) qcs $@ $^

$(B)/bin/kmetric: $(B)/obj/user/cli/main.o $(addprefix $(B)/obj/,cli.a store.a lib.a)
	$(link)
$(B)/bin/kmetric-collector: $(B)/obj/user/collector/main.o $(addprefix $(B)/obj/,collector.a lib.a)
	$(link)
$(B)/bin/kmetric-aggregator: $(B)/obj/user/aggregator/main.o \
		$(addprefix $(B)/obj/,aggregator.a store.a lib.a)
	$(link)

clean:
	rm -rf $(B)

-include $(shell find $(B)/obj -name '*.d' 2>/dev/null)
