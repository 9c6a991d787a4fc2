# SPDX-License-Identifier: GPL-2.0-only OR MIT

# Plugins call the functions of <uapi/kmetric_sampler.h> in the program itself.
$(B)/bin/kmetric-collector: private ALL_LDFLAGS += -Wl,--export-dynamic

# The headers that plugins are built against, laid out as they are when installed.
SAMPLER_HEADERS := $(addprefix $(B)/include/,kmetric_sampler.h kmetric_region.h)
all: $(SAMPLER_HEADERS)
$(SAMPLER_HEADERS): $(B)/include/%: include/uapi/%
	$(Q)install -D -m 644 $< $@

.PHONY: metrics-doc
metrics-doc: $(B)/tests/metrics_doc
	$< >Documentation/metrics.md
