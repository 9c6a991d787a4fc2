# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A site's life with the packages, on two Debian guests. Each test goes on from the last.

The packages come from a clone of what is committed, which is deleted before the guests start.
The commands come from the documentation.
"""

import json
import re
import shutil
from types import SimpleNamespace

import pytest
from support.daemons import TOP, Lab
from support.machine import Machine, system
from support.packages import clone, output

DATABASE = "/var/lib/kmetric/metrics.db"
PACKAGES = "/root/build/packages"
NOTHING_LEFT = """
    test -z "$(pgrep ^kmetric-)"
    test -z "$(systemctl list-units --all --no-legend --state active,activating 'kmetric*')"
    test ! -e /sys/fs/bpf/kmetric -a ! -e /run/kmetric -a ! -e /run/kmetric-aggregator
    test -z "$(find /usr /var/lib/dkms /etc/systemd -name '*kmetric*' | tee /dev/stderr)"
"""


def blocks(page, start="# "):
    """The page's shell blocks, from the text `start` on."""
    text = (TOP / page).read_text()
    return re.findall(r"^```sh\n(.*?)^```", text[text.index(start):], re.M | re.S)


def mirror_dependencies(packages, folder):
    """The guests have no network, so they get a repository of what apt would fetch for them."""
    for part in "lists/partial", "archives/partial":
        (folder / part).mkdir(parents=True)
    apt = ["apt-get", "-o", f"Dir::State::Lists={folder}/lists", "-o", f"Dir::Cache={folder}",
           "-o", f"Dir::State::status={system()}/status", "-o", "Debug::NoLocking=1",
           "-o", "APT::Install-Recommends=1", "-o", "Acquire::Languages=none"]
    output(*apt, "update")
    output(*apt, "install", "-y", "--download-only",
           *(file for file in packages.glob("*.deb") if "-mpi_" not in file.name))
    archives = folder / "archives"
    (archives / "Packages").write_text(output("dpkg-scanpackages", ".", cwd=archives))
    return archives


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("site"))
    checkout, home = clone(lab.path("clone")), lab.path("home")
    output("bash", "-ec", blocks("Documentation/deploying.md")[0], cwd=checkout)
    output("make", "rpm", cwd=checkout)
    shutil.copytree(checkout / "build/packages", home / "build/packages")
    output("make", "deb", "rpm", "RELEASE=2", f"PACKAGE_DIR={home}/newer", cwd=checkout)
    unneeded = shutil.ignore_patterns(".git", "obj", "packages")
    tree = shutil.copytree(checkout, lab.path("tree"), symlinks=True, ignore=unneeded)
    shutil.rmtree(checkout)
    mirror = mirror_dependencies(home / "build/packages", lab.path("apt"))

    machines = Machine(lab, "service", 1), Machine(lab, "node001", 2)
    try:
        for machine in machines:
            machine.start()
        for machine in machines:
            assert machine.wait_for_boot() == "running"
            machine.receive(mirror, "/srv/mirror")
            machine.run("apt-get update")
        machines[0].receive(home, "/root")
        yield SimpleNamespace(service=machines[0], node=machines[1], home=home, tree=tree)
    finally:
        for machine in machines:
            machine.close()
        lab.close()


def status(machine, daemon):
    return json.loads(machine.run(f"kmetric status --json --control {daemon} || test $? = 1"))


def sql(site, query):
    return site.service.run(f'sqlite3 {DATABASE} "{query}"').strip()


def wait_for_samples(site, sets="meminfo sched"):
    """Newer than now, and by RDMA. Only the service node is asked."""
    now = site.service.run("date +%s").strip()
    site.service.wait_until(f"""
        for set in {sets}; do
            sqlite3 {DATABASE} "SELECT 1 FROM $set WHERE node = 'node001' AND time > {now} + 2" |
                grep 1
        done
        kmetric status --control aggregator | grep 'node001.*rdma'""", deadline=900)


def sources(machine):
    machine.wait_until("kmetric status --control collector >shown; ! grep starting shown")
    samplers = status(machine, "collector")["samplers"]
    return {each["name"]: each["source"] for each in samplers if each["state"] == "running"}


def check_full_node(machine):
    machine.wait_until("kmetric status --control collector | grep 'module *in use'")
    running = sources(machine)
    assert [running.get(name) for name in ("meminfo", "kstat", "sched", "infiniband")] == \
        ["module", "bpf", "bpf", "file"]


def test_lintian_finds_no_error(site):
    print(output("lintian", "--fail-on", "error", *site.home.glob("build/packages/*.deb")))


def test_the_deployment_page_as_written(site):
    _, service, nodes, look = blocks("Documentation/deploying.md")
    site.service.run(service.replace("node[001-512]", "node[001]") + nodes)
    wait_for_samples(site)
    shown = site.service.wait_until(f"nodes=node001\n{look}")
    print(shown)
    assert re.search(r"^node001\|\d+\|\d+$", shown, re.M) and "in use" in shown
    assert "installed" in site.node.run("dkms status kmetric")


def test_a_node_samples_after_a_reboot_with_no_command(site):
    site.node.reboot()
    site.service.wait_until(f"""sqlite3 {DATABASE} "SELECT reason FROM gaps" | grep reboot""", 900)
    wait_for_samples(site)
    assert site.node.wait_for_boot() == "running"
    check_full_node(site.node)
    assert status(site.node, "collector")["rdma_pullers"] == 1
    assert "MemFree" in site.node.run("runuser -u nobody -- kmetric ls -l meminfo")


def test_the_collectors_confinement_costs_no_sampler(site):
    def outcome():
        sources(site.node)
        return {sampler["name"]: (sampler["state"], sampler["source"])
                for sampler in status(site.node, "collector")["samplers"]}

    site.node.run("""
        mkdir -p /sys/fs/cgroup/system.slice/slurmstepd.scope/job_42
        cp /etc/kmetric/collector.conf kept.conf
        echo 'samplers = default, noise, runqlat, perf, process' >>/etc/kmetric/collector.conf
        systemctl reload kmetric-collector
        setsid -f setpriv --reuid nobody sleep 900 >/dev/null 2>&1
        pgrep -u nobody >/sys/fs/cgroup/system.slice/slurmstepd.scope/job_42/cgroup.procs""")
    site.node.wait_until("kmetric ls -l process | grep sleep; kmetric ls -l job | grep 65534")
    confined = outcome()
    print(confined)
    site.node.run("""
        systemctl stop kmetric-collector
        systemd-run --unit free -p Type=notify -p LimitMEMLOCK=infinity \
            kmetric-collector -c /etc/kmetric/collector.conf""")
    assert outcome() == confined
    assert confined["perf"][0] == confined["noise"][0] == "running"
    site.node.run("""
        systemctl stop free
        kill $(pgrep -u nobody)
        cp kept.conf /etc/kmetric/collector.conf
        systemctl start kmetric-collector""")


def test_a_reload_with_a_mistake_fails_and_changes_nothing(site):
    for machine, daemon in (site.node, "collector"), (site.service, "aggregator"):
        print(machine.run(f"systemd-analyze security kmetric-{daemon} | grep -v ^✓"))
        machine.run(f"""
            systemctl reload kmetric-{daemon}
            sed -i '1i intervall = 2s' /etc/kmetric/{daemon}.conf
            if systemctl reload kmetric-{daemon}; then exit 1; fi
            sed -i 1d /etc/kmetric/{daemon}.conf""")
    wait_for_samples(site)


def test_a_c_program_builds_with_pkg_config(site):
    site.service.run(f"""
        apt-get install -y {PACKAGES}/kmetric-{{dev,doc}}_*.deb
        for example in watch:kmetric publish:kmetric remote:kmetric-remote; do
            cc -o ${{example%:*}} /usr/share/doc/kmetric/examples/${{example%:*}}.c \
                $(pkg-config --cflags --libs ${{example#*:}}) -lm
        done
        scp watch publish node001:/var/tmp""")
    assert "cpu0" in site.node.run("runuser -u nobody -- /var/tmp/watch cpu idle 2")
    site.node.run("runuser -u nobody -- /var/tmp/publish")
    site.service.wait_until(f"sqlite3 {DATABASE} 'SELECT set_name FROM app' | grep solver")


def test_an_upgrade_keeps_the_configs_and_the_database(site):
    last = sql(site, "SELECT max(time) FROM meminfo")
    old = f"SELECT count(*), sum(MemFree) FROM meminfo WHERE time < {last}"
    rows = sql(site, old)
    site.service.run("scp -r newer node001:")
    for machine, daemon, names in ((site.service, "aggregator", "common,tools,aggregator,dev,doc"),
                                   (site.node, "collector", "common,node,dkms")):
        configs, pid = "cat /etc/kmetric/*", f"systemctl show -P MainPID kmetric-{daemon}"
        before = machine.run(configs), machine.run(pid)
        machine.run(f"apt-get install -y ./newer/kmetric-{{{names}}}_*.deb")
        assert machine.run("dpkg-query -W kmetric-common").endswith("-2\n")
        assert machine.run(configs) == before[0]
        assert machine.run(pid) not in (before[1], "0\n")
    wait_for_samples(site)
    assert sql(site, old) == rows
    assert "installed" in site.node.run("dkms status kmetric")
    check_full_node(site.node)


def test_a_node_that_rejects_the_module_reports_from_proc(site):
    """As under Secure Boot, the kernel does not know the key with which DKMS has signed."""
    site.node.reboot("module.sig_enforce=1")
    site.node.wait_for_boot()
    wait_for_samples(site)
    assert sources(site.node)["meminfo"] == "file"
    why = status(site.node, "collector")["module"]
    print(why)
    assert "Secure Boot" in why


def test_a_node_with_no_module_for_its_kernel_takes_it_up_when_it_comes(site):
    module = site.node.run("modinfo -n kmetric").strip()
    site.node.run(f"mv {module} /root/aside; depmod")
    site.node.reboot()
    site.node.wait_for_boot()
    wait_for_samples(site)
    why = status(site.node, "collector")["module"]
    print(why)
    assert "none is installed for this kernel" in why

    site.node.run(f"mv /root/aside {module}; depmod; modprobe kmetric")
    check_full_node(site.node)


def test_removal_leaves_only_the_sites_data(site):
    site.node.run("test -d /sys/fs/bpf/kmetric/sched; apt-get remove -y 'kmetric-*'")
    site.node.run(f"test ! -e /sys/module/kmetric; apt-get purge -y 'kmetric-*'\n{NOTHING_LEFT}")
    rows = int(sql(site, "SELECT count(*) FROM meminfo"))
    site.service.run(f"apt-get purge -y 'kmetric-*'\n{NOTHING_LEFT}")
    assert int(sql(site, "SELECT count(*) FROM meminfo")) >= rows > 0
    assert site.service.run("ls /etc/kmetric") == "key\n"


def check_one_machine(machine):
    check_full_node(machine)
    machine.wait_until(f"sqlite3 {DATABASE} 'SELECT node FROM meminfo' | grep node001")
    assert machine.run("ss -Hltn 'sport = 10411' | awk '{ print $4 }'") == "127.0.0.1:10411\n"


def test_the_readme_as_written_on_one_machine(site):
    install, look = blocks("README.md", "To install it")[:2]
    build, install = install.split("\n", 1)
    assert build.split("#")[0].strip() == blocks("Documentation/deploying.md")[0].strip()
    site.node.receive(site.home, "/root")
    site.node.run(install)
    check_one_machine(site.node)
    print(site.node.wait_until(look))


def test_a_module_that_a_program_maps_stays_and_the_removal_succeeds(site):
    site.node.run("systemd-run --unit mapper /var/tmp/watch cpu idle 100000")
    site.node.wait_until("grep /dev/kmetric /proc/$(systemctl show -P MainPID mapper)/maps")
    assert "stays loaded" in site.node.run("apt-get purge -y 'kmetric-*' 2>&1")
    site.node.run(f"{NOTHING_LEFT}\nsystemctl stop mapper; rmmod kmetric; rm {DATABASE}*")


def test_the_rpms_install_run_upgrade_and_go(site):
    """With Debian's libraries, which rpm does not know of."""
    names = "kmetric-{common,node,dkms,tools,aggregator}"
    site.node.run(f"rpm -i --nodeps {PACKAGES}/{names}-*.rpm")
    check_one_machine(site.node)
    site.node.run(f"""
        echo '# ours' >>/etc/kmetric/collector.conf
        rpm -U --nodeps newer/{names}-*.rpm
        grep ours /etc/kmetric/collector.conf
        dkms status kmetric | grep installed""")
    check_one_machine(site.node)
    site.node.run(f"rpm -e --nodeps {names}; test ! -e /sys/module/kmetric\n{NOTHING_LEFT}")


def test_make_install_runs_under_systemd_and_goes(site):
    """-o all: the programs come built."""
    site.service.receive(site.tree, "/root/tree")
    site.service.run(f"""
        rm {DATABASE}*
        make -C tree -o all install
        mv tree elsewhere
        systemctl enable --now kmetric-collector kmetric-aggregator""")
    site.service.wait_until(f"sqlite3 {DATABASE} 'SELECT node FROM meminfo' | grep service")
    site.service.run(f"make -C elsewhere -o all uninstall\n{NOTHING_LEFT}")
