# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Each benchmark prints lines of "name<TAB>value<TAB>unit", and after a figure that has a target,
# whether it is met. BENCH=aggregator runs that one alone. LDMS_PREFIX adds LDMS to the comparisons.

BENCH ?= $(notdir $(shell find tests/bench -maxdepth 1 -type f -perm -u+x | sort))

.PHONY: bench
bench:
	@scripts/setup all bench
	@$(MAKE) --no-print-directory $(JOBS) test-tools
	@failed=; for name in $(BENCH); do echo "# $$name"; \
		KMETRIC_BUILD=$(abspath $(B)) tests/bench/$$name || failed="$$failed $$name"; done; \
		[ -z "$$failed" ] || { echo "failed:$$failed"; exit 1; }
