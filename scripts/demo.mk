# SPDX-License-Identifier: GPL-2.0-only OR MIT

.PHONY: demo demo-vm

demo:
	@scripts/setup build
	@$(MAKE) --no-print-directory $(JOBS) all
	@scripts/demo $(B)

demo-vm:
	@scripts/setup all
	@$(MAKE) --no-print-directory $(JOBS) all
	@scripts/demo-vm
