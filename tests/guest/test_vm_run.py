# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The guest harness itself: above all, that it can fail."""

import os
import shutil
import subprocess
import sys

import pytest

from support import guest


def test_output_status_and_shared_files_reach_the_host(tmp_path):
    share = tmp_path / "it's a, share"
    share.mkdir()
    script = tmp_path / "not executable.sh"
    script.write_text("""
        . tests/guest/lib.sh
        must_fail touch written-by-guest
        must_fail as_user touch /run/for-root
        as_user test -r LICENSE
        echo "$1" >"$VM_SHARE/argument"
        uname -r
        echo complaint >/dev/stderr
        sleep infinity &
        exit 7
    """)
    result = guest.run([script, "it's $one word"], kernel="6.1", share=share, check=False)
    assert result.returncode == 7, str(result)
    assert result.stdout.startswith("6.1.")
    assert result.stderr.endswith("complaint\n")
    assert (share / "argument").read_text() == "it's $one word\n"


def test_a_script_in_the_checkout_runs():
    guest.run("lib.sh")


def test_a_silent_guest_fails():
    result = guest.run(["busybox", "poweroff", "-f"], check=False)
    assert result.returncode == guest.GUEST_FAILED, str(result)
    assert "reported no exit status" in result.stderr


def test_a_kernel_warning_fails_a_script_that_succeeded():
    warning = "WARNING: CPU: 0 PID: 1 at planted.c:1"
    result = guest.run(guest.shell(f"echo '<4>{warning}' >/dev/kmsg"), check=False)
    assert result.returncode == guest.GUEST_FAILED, str(result)
    assert warning in result.stderr


def test_only_the_oom_killers_own_call_trace_is_excused():
    lines = "'dd invoked oom-killer: order=0' 'Call Trace:' 'Call Trace:'"
    result = guest.run(guest.shell(f"for line in {lines}; do echo \"<4>$line\" >/dev/kmsg; done"),
                       check=False)
    assert result.returncode == guest.GUEST_FAILED, str(result)


def test_a_guest_that_overruns_fails():
    result = guest.run(["sleep", "infinity"], timeout=1, check=False)
    assert result.returncode == guest.TIMED_OUT, str(result)
    assert "timed out after 1 s" in result.stderr


def test_rdma_works_across_a_pair_whose_first_kernel_crashes_once(tmp_path, monkeypatch):
    guest.require(guest.KERNELS[0])
    qemu = tmp_path / "qemu-system-x86_64"
    qemu.write_text(f"""#!/bin/bash
        [[ $* == *server=on* ]] && mkdir "$0.crashed" &&
            set -- "${{@/panic=-1/panic=-1 rdinit=/none}}"
        exec {shutil.which(qemu.name)} "$@"
    """)
    qemu.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    rping = f"rping -a {guest.PAIR_ADDRESSES[0]} -C 3"
    server = guest.shell(f"""
        {rping} -s &
        wait_for 'rdma resource show cm_id | grep LISTEN'
        barrier listening
        barrier finished
    """)
    client = guest.shell(f"""
        barrier listening
        {rping} -c -v -V
        barrier finished
    """)
    results = guest.run_pair(server, client, tmp_path)
    assert "booting once more" in results[0].stderr
    assert results[1].stdout.count("ping data") == 3


@pytest.mark.parametrize("ci, status", [("true", 1), ("", 0)])
def test_a_skipped_guest_test_fails_in_ci_only(tmp_path, ci, status):
    for name in ("conftest.py", "pytest.ini"):
        shutil.copy(guest.TOP / "tests" / name, tmp_path)
    (tmp_path / "support").symlink_to(guest.TOP / "tests/support")
    (tmp_path / "guest").mkdir()
    (tmp_path / "guest/test_skip.py").write_text(
        "import pytest\ndef test_skip():\n    pytest.skip('no way to boot')\n")
    result = subprocess.run([sys.executable, "-m", "pytest", "guest"], cwd=tmp_path,
                            env=os.environ | {"CI": ci}, capture_output=True, text=True)
    assert result.returncode == status, result.stdout
    assert "no way to boot" in result.stdout
