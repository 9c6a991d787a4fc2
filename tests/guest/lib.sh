# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
# For scripts that run in a guest: ". tests/guest/lib.sh". From then on, a command that fails
# ends the script and is named. Bash exempts "! command" from that, so write "must_fail command".

set -Eeuo pipefail
trap 'echo "FAIL: ${BASH_SOURCE[0]:-script}:$LINENO: status $? from: $BASH_COMMAND" >&2' ERR

# fail MESSAGE
fail() {
	echo "FAIL: $*" >&2
	exit 1
}

# must_fail COMMAND...
must_fail() {
	if "$@"; then
		fail "succeeded, but should not have: $*"
	fi
}

# wait_for CONDITION [SECONDS]: until the shell text CONDITION succeeds. The default deadline is
# long because the host may be busy. It follows the uptime, so a test may step the clock.
wait_for() {
	local wait_limit=${2:-120} wait_start wait_now

	IFS=. read -r wait_start _ </proc/uptime
	until eval "$1"; do
		IFS=. read -r wait_now _ </proc/uptime
		((wait_now - wait_start <= wait_limit)) || fail "still false after $wait_limit s: $1"
		sleep 0.1
	done
}

# barrier NAME: until both guests of a pair have got here. Each NAME serves once.
barrier() {
	local folder=${VM_SHARE:?a barrier needs a shared folder}/barrier.$1

	mkdir -p "$folder"
	touch "$folder/$VM_ADDRESS"
	wait_for "barrier_is_full ${folder@Q}"
}

barrier_is_full() {
	local arrived=("$1"/*)

	((${#arrived[@]} >= 2))
}

# as_user COMMAND...: as "nobody", with no groups or capabilities.
as_user() {
	setpriv --reuid 65534 --regid 65534 --clear-groups --inh-caps=-all env HOME=/tmp "$@"
}
