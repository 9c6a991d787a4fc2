# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=sh
# A running collector holds the module, so it pauses, and goes on from /proc.
if [ -d /run/systemd/system ] && ! systemd-detect-virt --quiet --chroot &&
	[ -d /sys/module/kmetric ]; then
	paused=
	if systemctl --quiet is-active kmetric-collector.service; then
		systemctl stop kmetric-collector.service && paused=yes
	fi
	rmmod kmetric ||
		echo "kmetric: the module stays loaded, because a program still maps /dev/kmetric" >&2
	[ -z "$paused" ] || systemctl start kmetric-collector.service || true
fi
