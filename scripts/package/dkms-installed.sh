# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=sh
# A running collector gets the module now; the udev rule then restarts it.
if [ -d /run/systemd/system ] && ! systemd-detect-virt --quiet --chroot &&
	systemctl --quiet is-active kmetric-collector.service; then
	systemctl start kmetric-module.service || true
fi
