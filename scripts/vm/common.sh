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

host_suite() {
	sed -n 's/^VERSION_CODENAME=//p' /etc/os-release
}

# Where this machine's apt gets Debian from.
host_mirror() {
	# shellcheck disable=SC2016 # apt's own variables
	apt-get indextargets --no-release-info --format '$(RELEASE) $(REPO_URI)' |
		awk -v suite="$(host_suite)" '$1 == suite && !found++ { print $2 } END { exit !found }' ||
		die "apt has no source for Debian $(host_suite)"
}

# lock DIR: keeps other scripts out of DIR until this process ends.
lock() {
	mkdir -p "$1"
	exec 9>"$1/.lock"
	flock 9
}
