# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What the daemons owe a service manager, and the configs that come with them."""

import re
import socket
from pathlib import Path

import pytest
from support.daemons import BIN, DEADLINE, TOP, Daemon

EXAMPLES = sorted(TOP.glob("Documentation/examples/*/*.conf"))


@pytest.mark.parametrize("daemon, prefix", [("collector", ""), ("aggregator", "@")])
def test_a_daemon_answers_once_it_says_that_it_is_ready(lab, daemon, prefix):
    name = lab.env["NOTIFY_SOCKET"] = f"{prefix}{lab.runtime}/notify"
    options = {"producers": lab.address()} if daemon == "aggregator" else {}
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.settimeout(DEADLINE)
        manager.bind(name.replace("@", "\0"))
        started = getattr(lab, daemon)(start=False, **options).start(wait=False)
        assert manager.recv(100) == b"READY=1"
    assert started.status()["program"] == f"kmetric-{daemon}"


@pytest.mark.skipif(Path("/dev/kmetric").exists(), reason="this machine has the module")
@pytest.mark.parametrize("complaint, cause", [
    ("", "the kmetric module is not loaded\n"),
    ("modprobe: FATAL: Module kmetric not found in directory /lib/modules/9.9\n", "dkms status"),
    ("odd config\nmodprobe: ERROR: could not insert 'kmetric': Key was rejected by service\n",
     "Secure Boot"),
    ("modprobe: something new\n", "something new"),
])
def test_status_says_why_there_is_no_module(lab, complaint, cause):
    (lab.runtime / "modprobe.log").write_text(complaint)
    Daemon(lab, [BIN / "kmetric-collector", "--listen", lab.address(), "--samplers", "cpu"],
           "listening").start()
    assert cause in lab.run("kmetric", "status").stdout


def check(lab, program, text):
    """--check connects to nothing."""
    lab.path("a.conf").write_text(re.sub(r"\S*/kmetric/key", str(lab.key()), text))
    lab.run(f"kmetric-{program}", "-c", "a.conf", "--check")


@pytest.mark.parametrize("program", ["collector", "aggregator"])
def test_a_shipped_config_loads_with_and_without_its_suggestions(lab, program):
    text = (TOP / f"scripts/boot/{program}.conf").read_text()
    assert not re.search(r"^(listen|accept|dial|prometheus)", text, re.M)
    check(lab, program, text)
    check(lab, program, re.sub(r"^#(?=\S)", "", text, flags=re.M))


def test_the_deployment_pages_layouts_load(lab):
    page = (TOP / "Documentation/deploying.md").read_text()
    linked = re.findall(r"\((examples/\S+\.conf)\)", page)
    assert sorted(TOP / "Documentation" / link for link in linked) == EXAMPLES != []
    for file in EXAMPLES:
        check(lab, "collector" if file.stem == "node" else "aggregator", file.read_text())
