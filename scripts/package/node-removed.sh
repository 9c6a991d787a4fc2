# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=sh
# After the collector has stopped for good. In an image's chroot, the kernel is not ours to touch.
if [ -d /run/systemd/system ] && ! systemd-detect-virt --quiet --chroot; then
	rm -rf /sys/fs/bpf/kmetric
	rm -f /run/kmetric/collector.* /run/kmetric/modprobe.log
	rmdir /run/kmetric 2>/dev/null || true
	[ ! -d /sys/module/kmetric ] || rmmod kmetric ||
		echo "kmetric: the module stays loaded, because a program still maps /dev/kmetric" >&2
fi
