# SPDX-License-Identifier: GPL-2.0-only OR MIT
# The formatter and the linters. The Makefile supplies B, TIDY_SRCS, ALL_CPPFLAGS and GENERATED.

CLANG_FORMAT ?= clang-format-19
CLANG_TIDY   ?= clang-tidy-19
# How far the analyzer follows each function. Its own default is deeper, and ten times slower.
TIDY_DEPTH   ?= -Xclang -analyzer-config -Xclang max-nodes=10000
LINT_KERNELS ?= 6.1 6.12

lint_c       = $(shell find $(wildcard Documentation bpf include kmod tests user) -name '*.[ch]')
lint_headers := $(shell find $(wildcard bpf include tests user) -name '*.h')
# A shell script starts with a shebang or, if it is only sourced, has a name that ends in .sh.
lint_shell   = $(shell find .ci scripts tests -type f -exec awk \
	'FILENAME ~ /\.sh$$/ || /^\043!.*[\/ ](ba|da)?sh( |$$)/ { print FILENAME } { nextfile }' {} +)

LINTERS := lint-format lint-includes lint-shell lint-python lint-checkpatch lint-sparse lint-tidy
.PHONY: format lint $(LINTERS)

lint: $(LINTERS)

format:
	@$(CLANG_FORMAT) -i $(lint_c)

lint-format:
	@$(CLANG_FORMAT) --dry-run -Werror $(lint_c)

# Each part of user/ includes only itself and the layers below it. The rest includes none of it.
below_store := lib
below_collector := lib
below_aggregator := lib|store
below_cli := lib|store
lint-includes:
	@! { $(foreach part,$(PARTS),grep -rnE '^#include "[a-z.]+/' user/$(part) | \
		grep -vE '"($(part)|$(below_$(part)))/';) } | grep . && \
		! grep -rnE '^#include ["<](\.\.|$(subst $() ,|,$(PARTS)))/' include kmod bpf

lint-shell:
	@shellcheck -x $(lint_shell)

lint-python:
	@/usr/bin/python3 -m flake8 --max-line-length 100 tests
	@ruff=$$(scripts/setup ruff) && "$$ruff" check --quiet --no-cache --line-length 100 \
		--select E,F,W,I,B,UP,ANN Documentation
	@/usr/bin/python3 -m mypy --strict --no-error-summary --cache-dir $(B)/mypy Documentation

lint-checkpatch:
	@folder=$$(scripts/vm-kernel checkpatch) && perl "$$folder/checkpatch.pl" --no-tree --quiet \
		--terse --no-summary --show-types --file $(filter kmod/%,$(lint_c))

lint-sparse:
	@for kernel in $(LINT_KERNELS); do scripts/kmod-build --check $$kernel >/dev/null || exit; done

lint-tidy: $(patsubst %,$(B)/tidy/%.ok,$(TIDY_SRCS) $(wildcard Documentation/examples/*.c))
$(B)/tidy/Documentation/%: ALL_CPPFLAGS += -Iuser/lib -Iuser/store -Iinclude/uapi

$(B)/tidy/%.ok: % .clang-tidy $(lint_headers) | $(GENERATED)
	@mkdir -p $(@D)
	@$(CLANG_TIDY) --quiet $< -- $(ALL_CPPFLAGS) -fno-caret-diagnostics $(TIDY_DEPTH)
	@touch $@
