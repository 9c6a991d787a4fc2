# SPDX-License-Identifier: GPL-2.0-only OR MIT
#
# tests/unit/test_*.c   cmocka programs, built with ASan and UBSan; other files there are shared
# tests/tools/*.c       programs that integration and guest tests run, in build/tests
# tests/integration     pytest, on loopback
# tests/guest           pytest, in QEMU guests

PYTEST = KMETRIC_BUILD=$(abspath $(B)) /usr/bin/python3 -B -m pytest -c tests/pytest.ini
JOBS := -j$(shell nproc)

# UNIT=region runs tests/unit/test_region.c alone.
UNIT ?= *
UNIT_TESTS := $(patsubst tests/%.c,$(B)/tests/%,$(wildcard tests/unit/test_$(UNIT).c))
UNIT_SUPPORT := $(filter-out tests/unit/test_%,$(wildcard tests/unit/*.c))
TEST_TOOLS := $(patsubst tests/tools/%.c,$(B)/tests/%,$(wildcard tests/tools/*.c))

.PHONY: test test-tools test-unit run-unit test-integration test-guest

test:
	scripts/setup all
	$(MAKE) $(JOBS) test-unit test-tools
	$(PYTEST) -n 2 --dist loadfile --durations 12 tests/guest tests/integration

test-tools: all $(TEST_TOOLS)

test-unit:
	@$(MAKE) --no-print-directory B=$(B)/asan SANITIZE=address,undefined CFLAGS='-O1 -g' run-unit

run-unit: $(UNIT_TESTS)
	@failed=; for test in $^; do $(EMULATOR) $$test || failed="$$failed $$test"; done; \
		[ -z "$$failed" ] || { echo "failed:$$failed"; exit 1; }

test-integration test-guest: test-%: test-tools
	$(PYTEST) tests/$*

$(B)/obj/unit.a: $(call objects,$(UNIT_SUPPORT))
	$(Q)rm -f $@ && $(AR) qcs $@ $^

$(B)/tests/unit/%: $(B)/obj/tests/unit/%.o $(B)/obj/unit.a $(ARCHIVES)
	$(call link,-lcmocka)

$(TEST_TOOLS): $(B)/tests/%: $(B)/obj/tests/tools/%.o $(ARCHIVES)
	$(link)

# The fault tests at the default interval and ring, over TCP and RDMA, and the test of memory.
.PHONY: soak
soak: test-tools
	KMETRIC_SOAK=1 $(PYTEST) -n 4 tests/soak tests/integration/test_faults.py \
		tests/guest/test_rdma.py

# The module's tests under KASAN, lockdep and kmemleak. That kernel cannot suspend.
.PHONY: test-debug-kernel
test-debug-kernel:
	scripts/setup all debug-kernel
	$(MAKE) $(JOBS) test-tools
	scripts/vm-kernel debug
	KMETRIC_KERNELS=debug $(PYTEST) -k 'not suspension' tests/guest/test_module.py
