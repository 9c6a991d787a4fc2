# SPDX-License-Identifier: GPL-2.0-only OR MIT
# What module-instructions and probe-cost run.

test-tools: $(B)/bench/switcher
$(B)/bench/switcher: $(B)/obj/tests/bench/switcher.o
	$(link)

$(B)/bench/probe_cost: $(B)/obj/tests/bench/probe_cost.o $(addprefix $(B)/obj/,collector.a lib.a)
	$(link)
