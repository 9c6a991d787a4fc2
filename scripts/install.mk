# SPDX-License-Identifier: GPL-2.0-only OR MIT
# build/bin, build/lib and build/include are laid out as they are when installed under PREFIX.

SYSCONFDIR ?= $(if $(filter /usr /usr/local,$(PREFIX)),,$(PREFIX))/etc
UNITDIR ?= $(PREFIX)/lib/systemd/system
# lib64 where the system wants libraries there. Plugins are always in lib/kmetric.
LIB ?= lib
KVER ?= $(shell uname -r)
KDIR ?= /lib/modules/$(KVER)/build

installed_module = $(DESTDIR)/lib/modules/$(KVER)/extra/kmetric.ko
installed_source = $(DESTDIR)/usr/src/kmetric-$(VERSION)
built_place = $(if $(filter lib/kmetric/%,$(1)),$(1),$(1:lib/%=$(LIB)/%))

# Each is SOURCE:PLACE, with PLACE under PREFIX.
installed_files = \
	$(foreach file,$(shell cd $(B) && find bin lib include ! -type d), \
		$(B)/$(file):$(call built_place,$(file))) \
	$(foreach file,$(wildcard include/uapi/*.h),$(file):include/kmetric/$(file:include/%=%)) \
	$(foreach file,$(wildcard Documentation/man/*), \
		$(file):share/man/man$(subst .,,$(suffix $(file)))/$(notdir $(file))) \
	$(foreach file,$(wildcard Documentation/*.* Documentation/examples/*.* \
			Documentation/examples/*/*.conf), \
		$(file):share/doc/kmetric/$(file:Documentation/%=%)) \
	scripts/boot/modules-load.conf:lib/modules-load.d/kmetric.conf \
	scripts/boot/sysusers.conf:lib/sysusers.d/kmetric.conf \
	scripts/boot/udev.rules:lib/udev/rules.d/70-kmetric.rules
# These two have whole paths, and go through fill_in.
installed_units = $(foreach file,$(wildcard scripts/boot/*.service), \
	$(file):$(UNITDIR)/$(notdir $(file)))
installed_configs = scripts/boot/modprobe.conf:$(SYSCONFDIR)/modprobe.d/kmetric.conf \
	$(foreach name,collector aggregator,scripts/boot/$(name).conf:$(SYSCONFDIR)/kmetric/$(name).conf)

fill_in = sed 's|@PREFIX@|$(PREFIX)|g; s|@SYSCONFDIR@|$(SYSCONFDIR)|g; s|@VERSION@|$(VERSION)|g'
# for_each LIST,ROOT,COMMAND: runs COMMAND with $from and $to.
for_each = for file in $(1); do from=$${file%%:*} to="$(2)$${file\#*:}"; { $(3); } || exit; done
write_filled_in = { install -D -m 644 "$$from" "$$to" && $(fill_in) "$$from" >"$$to"; }
# Root, on the machine itself rather than in an image or a package.
is_live = [ -z "$(DESTDIR)" ] && [ "$$(id -u)" = 0 ]
has_systemd = $(is_live) && [ -d /run/systemd/system ]

.PHONY: install uninstall install-module uninstall-module install-dkms uninstall-dkms FORCE

# Files are replaced, not written over, so that running daemons keep theirs.
install: all
	@$(call for_each,$(installed_files),$(DESTDIR)$(PREFIX)/,install -d "$${to%/*}" && \
		cp -P --remove-destination "$$from" "$$to" && \
		{ [ -L "$$to" ] || chmod u=rwX$(comma)go=rX "$$to"; })
	@$(call for_each,$(installed_units),$(DESTDIR),$(write_filled_in))
	@$(call for_each,$(installed_configs),$(DESTDIR), \
		[ -e "$$to" ] || [ -L "$$to" ] || $(write_filled_in))
	@if $(is_live); then ldconfig; fi
	@if $(has_systemd); then systemd-sysusers kmetric.conf && systemctl daemon-reload || \
		echo "systemd does not look under $(PREFIX): see Documentation/install.md"; fi
comma := ,

# A config that the site has changed stays.
uninstall: all
	@if $(has_systemd) && [ "$$(systemctl show -P FragmentPath kmetric-module)" -ef \
			$(UNITDIR)/kmetric-module.service ]; then \
		systemctl disable --now kmetric-collector kmetric-aggregator && \
		sh scripts/package/node-removed.sh; fi
	@$(call for_each,$(installed_files),$(DESTDIR)$(PREFIX)/,rm -f "$$to")
	@$(call for_each,$(installed_units),$(DESTDIR),rm -f "$$to")
	@$(call for_each,$(installed_configs),$(DESTDIR), \
		! $(fill_in) "$$from" | cmp -s - "$$to" || rm "$$to")
	@for folder in $(addprefix $(PREFIX)/,lib include share/doc) $(SYSCONFDIR); do \
		[ ! -d "$(DESTDIR)$$folder/kmetric" ] || \
		find "$(DESTDIR)$$folder/kmetric" -type d -empty -delete; \
	done
	@if $(is_live); then ldconfig; fi
	@if $(has_systemd); then systemctl daemon-reload; fi

install-module:
	module=$$(scripts/kmod-build $(KDIR)) && install -D -m 644 "$$module" "$(installed_module)"
	$(OBJCOPY) --strip-debug "$(installed_module)"
	$(if $(DESTDIR),,depmod $(KVER))

uninstall-module:
	rm -f "$(installed_module)"
	$(if $(DESTDIR),,depmod $(KVER))

# The module's source, where DKMS looks for it.
install-dkms:
	@$(call for_each,$(foreach file,$(shell find kmod include -type f),$(file):$(file)) \
		scripts/package/dkms.conf:dkms.conf,$(installed_source)/,$(write_filled_in))
	$(if $(DESTDIR),,dkms install kmetric/$(VERSION))

uninstall-dkms:
	$(if $(DESTDIR),,dkms remove kmetric/$(VERSION) --all)
	rm -rf "$(installed_source)"

# The few objects that know where plugins are installed follow a change of PREFIX.
$(call objects,$(shell grep -rlw --include='*.c' KMETRIC_PLUGIN_DIR user)): $(B)/obj/plugin-dir
$(B)/obj/plugin-dir: FORCE
	@mkdir -p $(@D)
	@[ "$$(cat $@ 2>/dev/null)" = '$(PLUGIN_DIR)' ] || echo '$(PLUGIN_DIR)' >$@
