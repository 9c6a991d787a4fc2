# SPDX-License-Identifier: GPL-2.0-only OR MIT
# The daemons' integration tests, against builds with sanitizers.

# The rest run make, link programs of their own against the libraries, or start no daemon.
SANITIZED_TESTS ?= $(filter-out $(addprefix tests/integration/test_, \
	demo.py install.py library.py mpi.py private_job.py import.py noise.py report% sql_cookbook.py), \
	$(wildcard tests/integration/test_*.py))

.PHONY: test-sanitizers test-asan test-tsan run-sanitized

test-sanitizers:
	@failed=; for kind in asan tsan; do $(MAKE) --no-print-directory test-$$kind || failed=1; done; \
		[ -z "$$failed" ]

# At -O1, gcc takes strnlen() on a short literal for a read beyond it.
SANITIZED_CFLAGS := -O1 -g -Wno-stringop-overread
test-asan: FLAGS := SANITIZE=address,undefined CFLAGS='$(SANITIZED_CFLAGS)'
# TSan does not model fences, and gcc warns of each. Ours only order accesses to regions.
test-tsan: FLAGS := SANITIZE=thread CFLAGS='$(SANITIZED_CFLAGS) -Wno-tsan'
test-asan test-tsan: test-%:
	@$(MAKE) --no-print-directory B=$(B)/$* $(FLAGS) run-sanitized

# TSan has a thread of its own, which wakes; and it takes minutes to match each word of a large
# scrape with its suppression. ibsim's preloaded library has a race of its own when it closes.
UNFIT_thread := -k 'not never_wakes and not stuck_clients and not a_silent_switch'

# Reports go to files, since a test may expect a program to fail, or kill it before it can.
REPORTS = $(abspath $(B))/reports
run-sanitized: test-tools
	@rm -rf $(REPORTS) && mkdir -m 1777 $(REPORTS)
	@ASAN_OPTIONS=log_path=$(REPORTS)/asan UBSAN_OPTIONS=log_path=$(REPORTS)/ubsan:print_stacktrace=1 \
	TSAN_OPTIONS=log_path=$(REPORTS)/tsan:suppressions=$(CURDIR)/tests/tsan.supp \
	$(PYTEST) -n 2 $(UNFIT_$(SANITIZE)) $(SANITIZED_TESTS); \
		status=$$?; ! grep -rs '' $(REPORTS) && exit $$status
