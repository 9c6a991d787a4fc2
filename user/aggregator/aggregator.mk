# SPDX-License-Identifier: GPL-2.0-only OR MIT

$(B)/bin/kmetric-aggregator: private LIBS += -levent_extra

$(B)/bench/prometheus_scrape: $(B)/obj/tests/bench/prometheus_scrape.o \
		$(addprefix $(B)/obj/,aggregator.a store.a lib.a)
	$(link)

test-tools: $(B)/bench/prometheus_scrape
