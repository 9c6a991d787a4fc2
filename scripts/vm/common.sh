# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash disable=SC2034
# What the scripts that fetch kernels, build the module and boot guests share.

top=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
cache=$(realpath -m "${KMETRIC_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/kmetric}")
PATH=$PATH:/usr/sbin:/sbin

say() {
	echo "${0##*/}: $*" >&2
}

die() {
	say "$@"
	exit 2
}

need() {
	local tool

	for tool; do
		command -v "$tool" >/dev/null || die "$tool is not installed: run scripts/setup all"
	done
}

# lock DIR: keeps other scripts out of DIR until this process ends.
lock() {
	mkdir -p "$1"
	exec 9>"$1/.lock"
	flock 9
}
