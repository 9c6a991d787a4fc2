# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Each folder in user/store/plugins is a store, built as lib/kmetric/NAME.so.

PREFIX ?= /usr/local
PLUGIN_DIR ?= $(PREFIX)/lib/kmetric
ALL_CPPFLAGS += -DKMETRIC_PLUGIN_DIR='"$(PLUGIN_DIR)"'

# PLUGINS= builds none, on a machine that lacks their libraries.
PLUGINS ?= $(notdir $(wildcard user/store/plugins/*))
influx_LIBS := -lcurl
mysql_LIBS := -lmariadb

all: $(PLUGINS:%=$(B)/lib/kmetric/%.so) $(B)/include/kmetric_store.h

$(foreach name,$(PLUGINS),$(eval \
	$(B)/lib/kmetric/$(name).so: $(call objects,$(wildcard user/store/plugins/$(name)/*.c))))
$(PLUGINS:%=$(B)/lib/kmetric/%.so): $(B)/lib/kmetric/%.so: $(B)/obj/store.a $(B)/obj/lib.a
	$(call say,LD)
	@mkdir -p $(@D)
	$(Q)$(CC) -shared $(ALL_LDFLAGS) -Wl,-z,defs -o $@ $(filter %.o,$^) $(filter %.a,$^) \
		$($*_LIBS) -lm

$(B)/include/kmetric_store.h: user/store/kmetric_store.h
	$(Q)install -D -m 644 $< $@

$(B)/bench/store_%: $(B)/obj/tests/bench/store_%.o $(B)/obj/store.a $(B)/obj/lib.a
	$(link)

test-tools: $(B)/bench/store_ingest
