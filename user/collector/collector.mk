# SPDX-License-Identifier: GPL-2.0-only OR MIT

# Plugins call the functions of <uapi/kmetric_sampler.h> in the program itself.
$(B)/bin/kmetric-collector: private ALL_LDFLAGS += -Wl,--export-dynamic

# The headers that plugins are built against, laid out as they are when installed.
SAMPLER_HEADERS := $(addprefix $(B)/include/,kmetric_sampler.h kmetric_region.h)
all: $(SAMPLER_HEADERS)
$(SAMPLER_HEADERS): $(B)/include/%: include/uapi/%
	$(Q)install -D -m 644 $< $@

# Each folder in plugins is a sampler. SAMPLER_PLUGINS= builds none, where their libraries lack.
SAMPLER_PLUGINS ?= $(notdir $(wildcard user/collector/plugins/*))
SAMPLER_OBJECTS := $(SAMPLER_PLUGINS:%=$(B)/lib/kmetric/sampler-%.so)
switchport_LIBS := -libnetdisc -libmad

all: $(SAMPLER_OBJECTS)
$(foreach name,$(SAMPLER_PLUGINS),$(eval $(B)/lib/kmetric/sampler-$(name).so: \
	$(call objects,$(wildcard user/collector/plugins/$(name)/*.c))))
$(SAMPLER_OBJECTS): $(B)/lib/kmetric/sampler-%.so: $(B)/obj/lib.a
	$(call say,LD)
	@mkdir -p $(@D)
	$(Q)$(CC) -shared $(ALL_LDFLAGS) -o $@ $(filter %.o,$^) $(filter %.a,$^) $($*_LIBS) -lm

# It describes the plugins too.
$(B)/tests/metrics_doc: private ALL_LDFLAGS += -Wl,--export-dynamic
$(B)/tests/metrics_doc: | $(SAMPLER_OBJECTS)

.PHONY: metrics-doc
metrics-doc: $(B)/tests/metrics_doc
	$< >Documentation/metrics.md
