# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""libkmetric as applications get it: built with pkg-config, and run against real daemons."""

import re
import subprocess

import pytest

from support.daemons import BUILD, DEADLINE, TOP, wait_for
from support.solver import rows_of

LIB = BUILD / "lib"
FUNCTIONS = set(re.findall(r"\b(kmetric_\w+)\(", (TOP / "user/lib/kmetric.h").read_text()))


def output(lab, *argv, **env):
    env = {**lab.env, "PKG_CONFIG_PATH": LIB / "pkgconfig", "LD_LIBRARY_PATH": LIB, **env}
    return subprocess.check_output(argv, text=True, env=env, timeout=DEADLINE)


def build(lab, example, package, compiler="cc", static=False):
    flags = output(lab, "pkg-config", "--cflags", "--libs", *["--static"] * static, package)
    output(lab, *compiler.split(), "-Wall", "-Wextra", "-Werror", "-o", lab.path(example),
           TOP / f"Documentation/examples/{example}.c", *flags.split(), *["-static"] * static)
    return lab.path(example)


@pytest.mark.parametrize("compiler, static", [("cc -std=c99 -pedantic", True),
                                              ("c++ -x c++ -std=c++11 -pedantic", False)])
def test_an_application_follows_a_collector(lab, compiler, static):
    watch = build(lab, "watch", "kmetric", compiler, static)
    collector = lab.collector(interval="50ms", samplers="meminfo")
    wait_for(lambda: lab.ls(region=collector.region))
    lines = output(lab, watch, "meminfo", "MemTotal", "2", KMETRIC_REGION=collector.region)
    total = lab.ls("meminfo", region=collector.region)[0]["rows"][0]["metrics"]["MemTotal"]
    assert lines.split() == [f"{total}.0", "kB"] * 2


def test_an_application_reads_an_aggregator_over_the_network(lab):
    remote = build(lab, "remote", "kmetric-remote")
    nodes = lab.simulate(3, interval="50ms", key=lab.key())
    aggregator = lab.aggregator(producers=nodes.address, interval="50ms", listen=True,
                                key=lab.key())
    wait_for(lambda: len(lab.ls(region=aggregator.region)) == 3)
    assert output(lab, remote, aggregator.address, "sim", "m003", lab.key()).splitlines() == [
        "sim00001 0", "sim00002 0", "sim00003 0"]


def test_an_application_waits_on_a_remote_daemon_until_that_ends(lab):
    node = lab.simulate(1, interval="20ms")
    lab.path("remotely.h").write_text(
        "#include <kmetric.h>\n"
        f'#define kmetric_open(path, km) kmetric_open_remote("127.0.0.1:{node.port}", 0, -1, km)\n')
    watch = build(lab, "watch", "kmetric-remote", f"cc -include {lab.path('remotely.h')}")
    assert len(set(output(lab, watch, "sim", "m021", "4").splitlines())) == 4
    with subprocess.Popen(["stdbuf", "-oL", watch, "sim", "m021", "100000"], text=True,
                          env={**lab.env, "LD_LIBRARY_PATH": LIB}, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE) as process:
        assert process.stdout.readline()
        node.kill()
        assert "no sample" in process.communicate(timeout=DEADLINE)[1]
        assert process.returncode == 1


@pytest.mark.parametrize("name", ["kmetric", "kmetric-remote"])
def test_only_the_api_is_exported(lab, name):
    expected = FUNCTIONS - ({"kmetric_open_remote"} if name == "kmetric" else set())
    for flag, suffix in (("-g", "a"), ("-D", "so")):
        symbols = output(lab, "nm", flag, "--defined-only", LIB / f"lib{name}.{suffix}")
        assert set(re.findall(r"^\w+ [^A] (\w+)", symbols, re.M)) == expected


def test_a_local_reader_needs_only_libc_and_never_exits(lab):
    dynamic = output(lab, "readelf", "-d", LIB / "libkmetric.so")
    assert "soname: [libkmetric.so.1]" in dynamic
    assert re.findall(r"Shared library: \[(lib.*)\]", dynamic) == ["libc.so.6"]
    called = set(output(lab, "nm", "-u", LIB / "libkmetric.a").split())
    assert "mmap" in called and not called & {"exit", "_exit", "abort", "stderr", "__assert_fail"}


def test_the_manual_has_every_function():
    pages = "".join(page.read_text() for page in (TOP / "Documentation/man").glob("*.3"))
    assert {name for name in FUNCTIONS if f"{name}(" not in pages} == set()


def test_the_solver_keeps_even_shares_where_there_are_no_metrics(lab):
    solver = build(lab, "solver", "kmetric", "cc -O2 -pthread -Wl,--no-as-needed -lm")
    result = subprocess.run([solver, "101", "200", "feedback"], capture_output=True, text=True,
                            env={**lab.env, "LD_LIBRARY_PATH": LIB}, timeout=DEADLINE, check=True)
    rows = rows_of(result.stdout, 101, 200)
    assert max(rows) - min(rows) <= 1 and "the shares stay even" in result.stderr
