# SPDX-License-Identifier: GPL-2.0-only OR MIT
# The source archive and the packages. Their sources are in scripts/package.

RELEASE ?= 1
PACKAGE_DIR ?= $(B)/packages
package_build = VERSION=$(VERSION) RELEASE=$(RELEASE) scripts/package/build

.PHONY: dist deb rpm test-site

dist:
	@$(package_build) dist $(B) $(PACKAGE_DIR)

deb rpm:
	@! command -v dpkg-query >/dev/null || scripts/setup build $@
	@$(MAKE) --no-print-directory $(JOBS) all
	@$(package_build) $@ $(B) $(PACKAGE_DIR)

# The packages on two Debian guests with systemd, from the deployment page to their removal.
test-site:
	scripts/setup build deb rpm guests site
	$(PYTEST) -x -v --durations 0 tests/site
