# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The kmetric command: ls, keygen, simulate, status, ctl and top."""

import contextlib
import json
import os
import re
import resource
import shlex
import socket
import subprocess
from pathlib import Path

import pytest

from support import sim
from support.daemons import BIN, BUILD, TOP, Daemon, wait_for

# As fake_daemon writes it, with a byte that is not UTF-8, after escaping.
AWKWARD = 'a"b\\\\x0a\\x1b[2J\\xff,é'


@pytest.fixture
def fake(lab):
    """Starts tests/tools/fake_daemon.c, with that many nodes."""
    with contextlib.ExitStack() as stack:
        def start(nodes):
            region, control = lab.runtime / f"fake{nodes}", lab.runtime / f"fake{nodes}.sock"
            process = stack.enter_context(subprocess.Popen(
                [BUILD / "tests/fake_daemon", region, control, str(nodes)],
                stdin=subprocess.PIPE, stdout=subprocess.PIPE))
            assert process.stdout.readline() == b"ready\n"
            process.region, process.control = region, control
            return process
        yield start


def refused(lab, *words, status=1, **options):
    result = lab.run("kmetric", *words, check=False, **options)
    assert result.returncode == status, result
    return result.stderr


def test_ls_gives_exact_values_as_json(lab, fake):
    awkward, secret, stopped = lab.ls(region=fake(0).region)
    assert {key: awkward[key] for key in ("node", "set", "source", "generation", "stale")} == {
        "node": "n1", "set": AWKWARD, "source": "file", "generation": 1, "stale": False}
    assert awkward["rows"] == [{"instance": AWKWARD, "metrics": {
        "huge": 2**64 - 1, "negative": -2**63, "real": 0.1 + 0.2, "nan": None, "missing": None,
        AWKWARD: AWKWARD}}]
    assert secret["rows"] == [{"instance": "", "metrics": {"m000": 42}}]
    assert stopped["stale"]


def test_ls_gives_a_terminal_only_text(lab, fake):
    region = fake(0).region
    for flags in ("", "-l", "-lv", "-lv --json"):
        output = lab.run("kmetric", "ls", *flags.split(), region=region).stdout
        assert "\\xff" in output and "\x1b" not in output
    assert json.loads(output)[0]["schema"]["huge"] == {"kind": "gauge", "unit": "B"}
    table = lab.run("kmetric", "ls", "s*", "n1/wait*", region=region).stdout.splitlines()
    assert [(line.split()[1], line.split()[-1]) for line in table] == [
        ("SET", "STATE"), ("secret", "live"), ("stopped", "stale"), ("waiting", "empty")]


def test_ls_chooses_nodes_and_sorts_them_by_number(lab, fake):
    region = fake(120).region
    nodes = [entry["node"] for entry in lab.ls(region=region, nodes="node[9-10],node11?")]
    assert nodes == [f"node{n}" for n in (9, 10, *range(110, 120))]
    assert "no node matches 'x'" in refused(lab, "ls", region=region, nodes="x")
    assert "no set matches 'lod'" in refused(lab, "ls", "load", "lod", region=region)


def test_ls_shows_what_a_killed_owner_left_as_stale(lab, fake):
    daemon = fake(2)
    daemon.kill()
    daemon.wait()
    assert [entry["stale"] for entry in lab.ls(region=daemon.region)] == [True, True]


def test_ls_reports_a_corrupt_sample_and_lists_the_rest(lab, fake):
    region = fake(0).region
    with open(region, "r+b") as file:
        file.seek(file.read().index(b"\xed\x5e" * 4))
        file.write(b"\0")
    result = lab.run("kmetric", "ls", "-l", "--json", region=region, check=False)
    assert result.returncode == 1 and "n1/stopped: its sample" in result.stderr
    assert [entry["set"] for entry in json.loads(result.stdout)] == [AWKWARD, "secret"]


def test_the_python_example_agrees_with_ls(lab, fake):
    region = fake(0).region
    output = subprocess.check_output(
        ["/usr/bin/python3", TOP / "Documentation/examples/read_region.py", region])
    awkward, stopped = map(json.loads, output.splitlines())
    expected, = lab.ls("stopped", region=region)
    assert stopped == {**{key: expected[key] for key in stopped},
                       "time": pytest.approx(expected["time"], abs=1e-3)}
    values = list(awkward["rows"][0]["metrics"].values())
    assert values[:3] + values[4:5] == [2**64 - 1, -2**63, 0.1 + 0.2, None]


def test_mistakes_get_one_line(lab):
    lab.path("text").write_text("x" * 1000)
    for words, status, message in [
        ("lls", 2, "unknown command 'lls'"),
        ("ls --jsno", 2, "did you mean '--json'"),
        ("ls --region a --host b", 2, "not both"),
        ("ls --nodes a[2-1]", 2, "bad range"),
        ("ls", 1, str(lab.runtime)),
        ("ls --region text", 1, "text is not a kmetric region"),
        (f"ls --host {lab.address()}", 1, "refused"),
        ("keygen", 2, "FILE"),
        ("keygen text", 1, "text"),
        ("simulate --nodes 9 --port 65530", 2, "beyond port 65535"),
        ("status", 3, "no running daemon"),
        ("ctl --control gone help", 1, "gone"),
        ("top --region text", 1, "not a kmetric region"),
    ]:
        error = refused(lab, *words.split(), status=status, input="")
        assert message in error and error.count("\n") == 1, words


def test_ls_gives_up_on_a_silent_host(lab):
    with socket.create_server(("127.0.0.1", 0)) as server:
        host = f"127.0.0.1:{server.getsockname()[1]}"
        assert "no answer" in refused(lab, "ls", host=host, timeout="50ms")


def test_simulated_nodes_hold_their_formula(lab):
    nodes = lab.simulate(3, cpus=2, interval="20ms", prefix="r", first=41, key=lab.key())
    host = f"127.0.0.1:{nodes.port + 1}"

    def moved():
        sets = lab.ls(host=host, key=lab.key())
        return sets[0]["generation"] > 1 and sets
    cpu, flat = wait_for(moved)
    assert (flat["node"], flat["set"]) == ("r00042", "sim")
    assert flat["rows"][0]["metrics"] == sim.sim_row(42, flat["generation"])
    assert cpu["rows"] == [{"instance": f"cpu{n}", "metrics": sim.cpu_row(42, cpu["generation"], n)}
                           for n in range(2)]
    assert "key" in refused(lab, "ls", host=host, key=lab.key("other"))


def test_the_formula_is_realistic():
    rows = [list(sim.sim_row(1, generation).values()) for generation in range(1, 600, 3)]
    assert 0.35 < rows[0].count(0) / len(rows[0]) < 0.45
    assert len({len(str(value)) for value in rows[0]}) >= 10
    series = [list(values) for values in zip(*rows)]
    assert all(values == sorted(values) for values in series[0::2])
    assert all(values != sorted(values) for values in series[1::2] if values[0] > 100)


def is_running(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"


def test_simulate_shares_nodes_among_workers_that_die_with_it(lab):
    nodes = lab.simulate(50, start=False)
    nodes.popen["preexec_fn"] = lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (20, 80))
    nodes.start()
    for n in (0, 49):
        assert lab.ls(host=f"127.0.0.1:{nodes.port + n}")[0]["node"] == f"sim{n + 1:05}"
    assert "in use" in refused(lab, "simulate", port=nodes.port)
    nodes.stop()
    nodes.start()
    workers = subprocess.check_output(["ps", "-o", "pid=", "--ppid", str(nodes.pid)], text=True)
    assert len(workers.split()) == 4
    nodes.process.kill()
    nodes.process.wait()
    wait_for(lambda: not any(map(is_running, workers.split())))


def test_status_gives_each_sampler_a_line(lab):
    collector = lab.collector()
    names = {sampler["name"] for sampler in collector.status()["samplers"]}
    text = lab.run("kmetric", "status", control=collector.control, check=False).stdout
    assert len(names) > 24 and names <= set(text.split())


def test_status_folds_twenty_thousand_producers(lab, fake):
    control = fake(20000).control
    result = lab.run("kmetric", "status", control=control, check=False)
    lines = [line.split() for line in result.stdout.splitlines()]
    assert result.returncode == 1 and "\x1b" not in result.stdout
    assert "producers: 19980 of 20000 healthy" in result.stdout and len(lines) < 10
    down, reason, up = lines[-3:]
    assert down[0] == "!" and down[1].startswith("node[01000,02000,") and down[2] == "20"
    assert reason[0] == "refused"
    assert up[0].startswith("node[00001-00999,")
    assert up[1:] == ["19980", "connected", "tcp", "2.5s", "39960", "300ns"]
    assert "node12345:" in lab.run("kmetric", "status", "-v", control=control, check=False).stdout
    assert json.loads(lab.run("kmetric", "status", "--json", control=fake(2).control).stdout)[
        "healthy"]


def test_ctl_passes_words_through(lab, fake):
    ctl = ("ctl", "--control", fake(1).control)
    result = lab.run("kmetric", *ctl, "echo", "a b", "--json", "\x1b")
    assert result.stdout == "a b\n--json\n\\x1b\n"
    assert "usage: echo WORD..." in refused(lab, *ctl, "echo")


def test_daemons_are_found_by_default(lab):
    for name in ("first", "second"):
        argv = [BIN / "kmetric-collector", "--name", name, "--listen", lab.address(),
                "--samplers", "loadavg"]
        Daemon(lab, argv, "listening on").start()
    assert wait_for(lab.ls)[0]["node"] == "first"
    replies = lab.run("kmetric", "status", "--json").stdout.splitlines()
    assert [json.loads(reply)["name"] for reply in replies] == ["first", "second"]
    assert "--control: collector collector-2" in refused(lab, "ctl", "help")
    assert '"second"' in lab.run("kmetric", "ctl", "--control", "collector-2", "status").stdout


def test_top_sorts_by_rate_and_shows_details(lab, fake):
    def tmux(*words):
        return subprocess.check_output(["tmux", "-S", lab.runtime / "tmux", "-f", os.devnull,
                                        *words], text=True, env={**lab.env, "SHELL": "/bin/sh"})

    def expect(keys, pattern):
        tmux("send-keys", *keys)
        wait_for(lambda: re.search(pattern, tmux("capture-pane", "-p"), re.S), pattern)

    command = shlex.join([str(BIN / "kmetric"), "top", "--region", str(fake(900).region)])
    tmux("new-session", "-d", "-x", "80", "-y", "24", f"{command}; echo status $?; cat")
    try:
        expect([], r"900 nodes.*>m000.*/s\s+node7 +90000 [^\n]*\nnode900 +900 [^\n]*\nnode899 ")
        expect(["End"], r"\nnode3 +3 [^\n]*\nnode2 +2 [^\n]*\nnode1 +1 ")
        expect(["Home"], r"/s\s+node7 ")
        expect(["r"], r"/s\s+node1 +1 ")
        expect(["r", "c", "/", "M19", "Enter"], r">m190.*\s+node7 [^\n]* 1\.2M\n")
        expect(["Down", "Enter"], r"node900\s+METRIC.*m000 +1000900 +900\n")
        expect(["q"], "status 0")
    finally:
        tmux("kill-server")
