# SPDX-License-Identifier: GPL-2.0-only OR MIT
# build/bin, build/lib and build/include are laid out as they are when installed under PREFIX.

KVER ?= $(shell uname -r)
KDIR ?= /lib/modules/$(KVER)/build

installed_root = $(DESTDIR)$(PREFIX)
installed_module = $(DESTDIR)/lib/modules/$(KVER)/extra/kmetric.ko
# Each is SOURCE:PLACE, with PLACE under PREFIX.
installed_files = \
	$(foreach file,$(shell cd $(B) && find bin lib include ! -type d),$(B)/$(file):$(file)) \
	$(foreach file,$(wildcard include/uapi/*.h),$(file):include/kmetric/$(file:include/%=%)) \
	$(foreach file,$(wildcard Documentation/man/*), \
		$(file):share/man/man$(subst .,,$(suffix $(file)))/$(notdir $(file))) \
	$(foreach file,$(wildcard Documentation/*.* Documentation/examples/*.*), \
		$(file):share/doc/kmetric/$(file:Documentation/%=%))

.PHONY: install uninstall install-module uninstall-module

# Files are replaced, not written over, so that running daemons keep theirs.
install: all
	@for file in $(installed_files); do \
		from=$${file%%:*} to="$(installed_root)/$${file#*:}"; \
		install -d "$${to%/*}" && cp -P --remove-destination "$$from" "$$to" && \
		{ [ -L "$$to" ] || chmod u=rwX,go=rX "$$to"; } || exit; \
	done
	$(if $(DESTDIR),,@[ "$$(id -u)" != 0 ] || ldconfig)

uninstall: all
	@for file in $(installed_files); do rm -f "$(installed_root)/$${file#*:}"; done
	@for folder in lib/kmetric include/kmetric share/doc/kmetric; do \
		[ ! -d "$(installed_root)/$$folder" ] || \
		find "$(installed_root)/$$folder" -type d -empty -delete; \
	done

install-module:
	module=$$(scripts/kmod-build $(KDIR)) && install -D -m 644 "$$module" "$(installed_module)"
	$(if $(DESTDIR),,depmod $(KVER))

uninstall-module:
	rm -f "$(installed_module)"
	$(if $(DESTDIR),,depmod $(KVER))
