# SPDX-License-Identifier: GPL-2.0-only OR MIT
# libkmetric and libkmetric-remote, laid out in lib/ and include/ as they are when installed.

SOVERSION := 1
READER := user/lib/reader
READER_OBJS := $(call objects,$(filter-out %_remote.c,$(wildcard $(READER)/api*.c)) \
	user/lib/publish/publish.c)
LIBRARIES := kmetric kmetric-remote
LIBRARY_FILES := $(B)/include/kmetric.h $(foreach name,$(LIBRARIES), \
	$(addprefix $(B)/lib/,lib$(name).a lib$(name).so pkgconfig/$(name).pc))

kmetric_LIBS :=
kmetric-remote_LIBS := -levent_core -lsodium

all: $(LIBRARY_FILES)

# One object with all that the API reaches, in which every other symbol is local.
$(B)/obj/libkmetric-remote.o: $(call objects,$(READER)/api_remote.c)
$(LIBRARIES:%=$(B)/obj/lib%.o): $(READER_OBJS) $(B)/obj/lib.a
	$(Q)$(LD) -r --gc-sections --gc-keep-exported -o $@ $(filter %.o,$^) $(filter %.a,$^)
	$(Q)$(OBJCOPY) --localize-hidden $@
OBJCOPY ?= objcopy

$(B)/lib/%.a: $(B)/obj/%.o
	@mkdir -p $(@D)
	$(Q)rm -f $@ && $(AR) qcs $@ $^

# nodelete: the SIGBUS handler must outlive dlclose().
$(B)/lib/lib%.so.$(SOVERSION): $(B)/obj/lib%.o $(READER)/libkmetric.map
	$(call say,LD)
	@mkdir -p $(@D)
	$(Q)$(CC) -shared $(ALL_LDFLAGS) -o $@ $< $($*_LIBS) \
		-Wl,-soname,$(@F),--version-script,$(READER)/libkmetric.map,-z,nodelete,-z,defs

$(B)/lib/%.so: $(B)/lib/%.so.$(SOVERSION)
	$(Q)ln -sf $(<F) $@

$(B)/lib/pkgconfig/%.pc: $(READER)/kmetric.pc.in Makefile
	@mkdir -p $(@D)
	$(Q)sed 's/@NAME@/$*/; s/@VERSION@/$(VERSION)/; s/@LIBS@/$($*_LIBS)/' $< >$@

$(B)/include/kmetric.h: user/lib/kmetric.h
	$(Q)install -D -m 644 $< $@

# Linked as an application would be, so that the calls cross into the shared library.
$(B)/bench/reader: $(B)/obj/tests/bench/reader.o $(B)/lib/libkmetric.so $(B)/obj/lib.a
	@mkdir -p $(@D)
	$(Q)$(CC) $(ALL_LDFLAGS) -o $@ $^ -Wl,-rpath,'$$ORIGIN/../lib'

# For guest tests and benchmarks.
EXAMPLES := $(B)/tests/watch $(B)/tests/solver
test-tools: $(EXAMPLES)
$(EXAMPLES): $(B)/tests/%: Documentation/examples/%.c $(B)/lib/libkmetric.a $(B)/include/kmetric.h
	@mkdir -p $(@D)
	$(Q)$(CC) -I$(B)/include $(ALL_CFLAGS) $(ALL_LDFLAGS) -o $@ $(filter-out %.h,$^) -lm
