# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""--help, the man pages, bash completion and the manual's links agree with the programs."""

import re
import subprocess

import pytest

from support.daemons import BIN, TOP, wait_for

MANUAL = TOP / "Documentation"
PAGES = sorted((MANUAL / "man").iterdir())
# A row of an option table, and a key of a sampler or of a store's plugin.
KEY = re.compile(r'\{ "([a-z-]+)", (?:OPTION_|LIMIT|")')
PLUGIN_KEYS = re.compile(r"const keys\[\] = \{(.*?)\}", re.DOTALL)


def output(*argv, **keywords):
    result = subprocess.run(argv, capture_output=True, text=True, **keywords)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def programs():
    listing = output(BIN / "kmetric", "--help").split("Examples:")[0]
    commands = re.findall(r"^  ([a-z]+) ", listing, re.MULTILINE)
    assert "ls" in commands
    return [["kmetric"], ["kmetric-collector"], ["kmetric-aggregator"],
            *(["kmetric", command] for command in commands)]


def test_each_program_has_a_version_examples_and_a_current_man_page():
    version = re.search(r"^VERSION := (.*)", (TOP / "Makefile").read_text(), re.MULTILINE)[1]
    for name, *command in programs():
        assert output(BIN / name, *command, "--version") == f"{name} {version}\n"
        shown = output(BIN / name, *command, "--help")
        assert " ".join([name, *command]) in shown.split("\nExamples:\n")[1]

        [page] = (MANUAL / "man").glob("-".join([name, *command]) + ".[18]")
        assert output(TOP / "scripts/man-refresh", BIN, page) == page.read_text(), "run make man"
        for option in re.findall(r"^  (?:-., |    )(--\S+)", shown, re.MULTILINE):
            assert option.replace("-", "\\-") in page.read_text()


def test_man_pages_have_no_warnings_and_refer_to_pages_that_exist():
    assert output("groff", "-man", "-t", "-ww", "-z", "-Tutf8", *PAGES) == ""
    text = "".join(page.read_text() for page in PAGES).replace("\\-", "-")
    for name, section in set(re.findall(r"((?:lib)?kmetric[\w.-]*) ?\((\d)\)", text)):
        assert section == "3" or (MANUAL / f"man/{name}.{section}").exists()


@pytest.mark.parametrize("daemon, folders", [("collector", ["collector"]),
                                             ("aggregator", ["aggregator", "store"])])
def test_each_key_of_a_section_is_in_the_config_files_page(daemon, folders):
    source = "".join(file.read_text() for folder in folders
                     for file in (TOP / "user" / folder).rglob("*.c"))
    tables = re.findall(r"(?:option_spec|sampler_option) ?\w*\[.*?\{ 0 \}", source, re.DOTALL)
    keys = {*KEY.findall("".join(tables)),
            *re.findall(r'"([a-z-]+)"', "".join(PLUGIN_KEYS.findall(source)))}
    keys -= set(re.findall(r"--(?:\[no-\])?(\S+)", output(BIN / f"kmetric-{daemon}", "--help")))
    page = (MANUAL / f"man/kmetric-{daemon}.conf.5").read_text().replace("\\-", "-")
    assert len(keys) > 10
    assert keys - set(re.findall(r'^\.BI "(\S+) = "', page, re.MULTILINE)) == set()


@pytest.mark.parametrize("daemon", ["collector", "aggregator"])
def test_the_example_of_a_config_files_page_is_accepted(lab, daemon):
    page = (MANUAL / f"man/kmetric-{daemon}.conf.5").read_text().replace("\\-", "-")
    lab.path("a.conf").write_text(page.split(".EX\n")[1].split(".EE")[0])
    subprocess.run([BIN / f"kmetric-{daemon}", "--check", "-c", "a.conf", "--key", lab.key()],
                   cwd=lab.folder, env=lab.env, check=True)


def test_links_between_the_manuals_pages_lead_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]

    for page in [TOP / "README.md", *MANUAL.glob("*.md")]:
        for file, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists() and (not anchor or anchor in anchors(target)), page.name


@pytest.fixture
def complete(lab):
    def offers(line):
        script = '. "$1"; COMP_LINE=$2 COMP_POINT=${#2}; _kmetric; printf "%s\\n" "${COMPREPLY[@]}"'
        return sorted(output("bash", "-c", script, "-", TOP / "scripts/completion.bash", line,
                             env={**lab.env, "PATH": f"{BIN}:/usr/bin:/bin"},
                             cwd=lab.folder).split("\n")[:-1])
    return offers


def test_completion_of_commands_options_and_values(lab, complete):
    lab.path("my data.db").touch()
    lab.path("my folder").mkdir()
    assert complete("kmetric s") == complete("kmetric help s") == ["simulate", "status"]
    assert complete("kmetric --v") == ["--version"]
    assert complete("kmetric ls --js") == ["--json"]
    assert complete("kmetric report --db a.db h") == ["heatmap"]
    assert complete("kmetric report job h") == complete("kmetric nonsense --") == [""]
    assert complete("kmetric report --db my") == complete("kmetric import my") == [
        "my data.db", "my folder"]
    assert complete("kmetric-collector --root my") == ["my folder"]
    assert complete("kmetric-collector --no") == ["--no-rdma"]
    assert complete("kmetric-collector -c my") == ["my data.db", "my folder"]
    assert complete("kmetric-aggregator --transport ") == ["auto", "rdma", "tcp"]
    assert complete("kmetric-aggregator --transport=r") == ["rdma"]
    assert complete("kmetric-aggregator --store sq") == ["sqlite:"]
    assert complete("kmetric-aggregator --store csv:my") == ["my data.db", "my folder"]
    assert "--producers" in complete("kmetric-aggregator --latest ")


def test_completion_of_a_running_daemons_sets_and_commands(lab, complete):
    collector = lab.collector(samplers="meminfo,loadavg", interval="50ms")
    wait_for(lambda: complete(f"kmetric ls --region={collector.region} ") == ["loadavg", "meminfo"])
    ctl = f"kmetric ctl --control {collector.control}"
    assert complete(f"{ctl} sam") == ["sampler"]
    assert complete(f"{ctl} sampler st") == ["start", "stop"]
