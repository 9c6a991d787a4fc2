# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What `make install`, `make deb` and `make rpm` leave works away from the checkout.

tests/site has what takes systemd and DKMS.
"""

import os
import re
import shutil
import subprocess

import pytest
from support.daemons import BUILD, TOP, Daemon, query, wait_for
from support.packages import NODE_PACKAGES, clone, output


def make(*words):
    """-o: other tests are running what is built."""
    return output("make", "-s", "-o", "all", f"B={BUILD}", *words, cwd=TOP)


def files_in(root):
    return {path.relative_to(root) for path in root.rglob("*") if not path.is_dir()}


def check_main_job(lab, prefix, lib="lib"):
    """Over TLS, which takes a plugin."""
    address, key = f"tls://{lab.address()}", lab.path("key")
    output(prefix / "bin/kmetric", "keygen", key)
    Daemon(lab, [prefix / "bin/kmetric-collector", "--listen", address, "--key", key,
                 "--samplers", "cpu", "--interval", "50ms"], "listening").start()
    Daemon(lab, [prefix / "bin/kmetric-aggregator", "--producers", address, "--key", key,
                 "--store", "sqlite:a.db"], "collecting").start()
    wait_for(lambda: query(lab.path("a.db"), "SELECT 1 FROM cpu"))
    assert "heatmap" in output(prefix / "bin/kmetric", "report", "--help")

    shown = subprocess.run(
        f"cc {prefix}/share/doc/kmetric/examples/watch.c $(pkg-config --cflags --libs kmetric)"
        " && ./a.out cpu idle 2", shell=True, cwd=lab.folder, check=True, capture_output=True,
        env={**lab.env, "PKG_CONFIG_PATH": f"{prefix}/{lib}/pkgconfig",
             "LD_LIBRARY_PATH": f"{prefix}/{lib}"})
    assert b"cpu0" in shown.stdout


def test_an_installed_tree_can_be_moved_and_is_removed_whole(lab):
    where = f"DESTDIR={lab.path('a root')}", "PREFIX=/opt/kmetric"
    make("install", "install-dkms", *where)
    prefix = lab.path("a root/opt/kmetric").rename(lab.path("moved"))
    check_main_job(lab, prefix)
    unit = (prefix / "lib/systemd/system/kmetric-collector.service").read_text()
    assert "=/opt/kmetric/bin/kmetric-collector -c /opt/kmetric/etc/kmetric/collector.conf" in unit

    prefix.rename(lab.path("a root/opt/kmetric"))
    make("uninstall", "uninstall-dkms", *where)
    assert files_in(lab.path("a root")) == set()


def test_a_sites_config_outlasts_install_and_uninstall(tmp_path):
    config = tmp_path / "etc/kmetric/collector.conf"
    make("install", f"DESTDIR={tmp_path}")
    config.write_text("interval = 5s\n")
    make("install", f"DESTDIR={tmp_path}")
    make("uninstall", f"DESTDIR={tmp_path}")
    assert files_in(tmp_path) == {config.relative_to(tmp_path)}
    assert config.read_text() == "interval = 5s\n"


@pytest.mark.skipif(not (TOP / ".git").exists(), reason="this is not a git checkout")
def test_it_runs_after_its_clone_is_deleted(lab):
    checkout = clone(lab.path("clone"))
    output("make", "-j2", "install", f"PREFIX={lab.path('prefix')}", "CFLAGS=-O0", cwd=checkout)
    shutil.rmtree(checkout)
    check_main_job(lab, lab.path("prefix"))


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    version = output(BUILD / "bin/kmetric", "--version").split()[-1]
    # As on a machine that has no MPI, and so one package fewer. tests/site builds all.
    built = tmp_path_factory.mktemp("built")
    for part in "obj", "generated":
        (built / part).symlink_to(BUILD / part)
    for kind in "deb", "rpm":
        output("env", f"VERSION={version}", "RELEASE=1", "scripts/package/build", kind, built,
               folder, cwd=TOP)
    return folder


def unpack(packages, kind, root, names=("*",)):
    root.mkdir()
    for name in names:
        files = list(packages.glob(f"kmetric-{name}[-_][0-9]*.{kind}"))
        assert files
        for file in files:
            if kind == "deb":
                output("dpkg-deb", "-x", file, root)
            else:
                output("sh", "-c", 'rpm2archive - <"$0" | tar -xz', file, cwd=root)
    return root


@pytest.mark.parametrize("kind", ["deb", "rpm"])
def test_the_packages_files_do_the_main_job(lab, packages, kind):
    prefix = unpack(packages, kind, lab.path("root")) / "usr"
    check_main_job(lab, prefix, "lib64" if (prefix / "lib64").exists() else "lib")


@pytest.mark.parametrize("kind", ["deb", "rpm"])
def test_a_nodes_files_are_small_and_need_little(tmp_path, packages, kind):
    root = unpack(packages, kind, tmp_path / "root", NODE_PACKAGES)
    files = [root / path for path in files_in(root)]
    assert root / "usr/bin/kmetric-collector" in files
    size = sum(path.lstat().st_size for path in files)
    print(f"{size} bytes")
    assert size < 1_000_000

    programs = [path for path in files if path.is_file() and path.read_bytes()[:4] == b"\x7fELF"]
    assert [path for path in files if os.access(path, os.X_OK) and path not in programs] == []
    libraries = output("ldd", *programs)
    assert "libsodium" in libraries
    assert not re.search("sqlite|python|llvm|clang|systemd", libraries.replace(str(root), ""), re.I)


def test_a_nodes_packages_bring_no_compiler_sqlite_or_python(packages):
    show = "--showformat=${Pre-Depends},${Depends},${Recommends},"
    fields = "".join(output("dpkg-deb", "-W", show, *packages.glob(f"kmetric-{name}_*.deb"))
                     for name in NODE_PACKAGES)
    direct = set(re.findall(r"(?:^|[,|]) *([a-z][^ ,]*)", fields))
    ours = {name for name in direct if name.startswith("kmetric")}
    assert ours <= {f"kmetric-{name}" for name in NODE_PACKAGES}
    closure = output("apt-cache", "depends", "--recurse", "--important", *direct - ours)
    assert "libsodium" in closure
    assert not re.search(r"^(libsqlite|(lib)?python|gcc(-\d+)?$|clang|dkms)", closure, re.M)


def test_a_file_that_is_in_no_package_stops_the_build(tmp_path):
    (tmp_path / "root/usr/lib/kmetric").mkdir(parents=True)
    (tmp_path / "root/usr/lib/kmetric/new.so").touch()
    result = subprocess.run([TOP / "scripts/package/split", "deb", tmp_path / "root", tmp_path],
                            capture_output=True, text=True)
    assert result.returncode == 1
    assert "/usr/lib/kmetric/new.so belongs to no package" in result.stderr
