# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The stores that write text, and the options that every store has."""

import csv
import os
import re
import shutil

import pytest
from support.stores import F64, S64, T0, TEXT, Feed, Gauge, StoreError, query, raw

START = "#Time,Time_usec,ProducerName,component_id,job_id,app_id"


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "csv"


def names(folder):
    return sorted(path.name for path in folder.iterdir() if not path.name.startswith("."))


def values(path):
    """The last column of each line, the header included."""
    return [line.rsplit(",", 1)[-1] for line in path.read_text().splitlines()]


def store(feed, value, metric="v", **details):
    feed.put("s", T0 + value, {metric: value}, generation=value, **details)
    feed.commit()


def test_the_layout_is_that_of_ldms(folder):
    with Feed(f"csv:{folder}") as feed:
        feed.put("m", f"{T0}.0015", {"u": 2**64 - 1, "gone": None, Gauge("s", type=S64): -3,
                                     Gauge("f", type=F64): 0.85, Gauge("t", type=TEXT): "x"},
                 job=42)
        feed.put("cpu", T0, {"cpu": {"a": 0, "b": None}, "cpu0": {"a": 1, "b": 2}}, job=None)
        feed.put("cpu", T0 + 5, [], metrics=["a", "b"], gap=("overrun", 4, T0))
        feed.put("mine", T0, {"r": {"a": 1, "b": 2}}, uid=1000)
    assert {name: (folder / name).read_text().splitlines() for name in names(folder)} == {
        "m.csv": [f"{START},u,gone,s,f,t", f"{T0}.001500,1500,n1,7,42,0,{2**64 - 1},,-3,0.85,x"],
        "cpu.csv": [f"{START},instance,a,b", f"{T0}.000000,0,n1,7,0,0,cpu,0,",
                    f"{T0}.000000,0,n1,7,0,0,cpu0,1,2"],
        "app.csv": [f"{START},uid,set,instance,metric,value",
                    f"{T0}.000000,0,n1,7,0,0,1000,mine,r,a,1",
                    f"{T0}.000000,0,n1,7,0,0,1000,mine,r,b,2"],
        "gaps.log": ["#ProducerName,set,reason,start_time,end_time,first_generation,nr_lost",
                     f"n1,cpu,overrun,{T0}.000000,{T0 + 5}.000000,2,4"]}


@pytest.mark.parametrize("name, shown", [
    ('a"b,c', 'a"b,c'), ("=1+1", "'=1+1"), (" @x", "' @x"), ("-x", "'-x"), ("'x", "''x"),
    ("a\nb\x1b", r"a\x0ab\x1b"), ("<é>`", "<é>`"), (raw(b"\xff" * 63), r"\xff" * 63)])
def test_names_stay_text(folder, name, shown):
    with Feed(f"csv:{folder}") as feed:
        feed.put("s", T0, {name: {Gauge(name, type=TEXT): name}}, node=name)
    header, row = csv.reader((folder / "s.csv").read_text().splitlines())
    assert [header[7], row[2], row[6], row[7]] == [shown] * 4


def test_no_column_name_is_there_twice(folder):
    with Feed(f"csv:{folder}") as feed:
        feed.put("s", T0, [[None, 1, 2, 3, 4, 5, 6, 7]],
                 metrics=["job_id", "instance", "a", "a", "TIME", "app_id", "app_id_2"])
    assert (folder / "s.csv").read_text().splitlines()[0] == \
        f"{START},job_id_2,instance_2,a,a_2,TIME_2,app_id_10,app_id_2"


def test_set_names_make_harmless_file_names(folder):
    with Feed(f"csv:{folder}") as feed:
        for name in ("../up", ".", "-rf", "a.b", "a%2Eb", "app"):
            feed.put(name, T0, {"v": 1})
    assert names(folder) == ["%2Drf.csv", "%2E%2E%2Fup.csv", "%2E.csv", "%61pp.csv",
                             "a%252Eb.csv", "a%2Eb.csv"]


@pytest.mark.parametrize("options", [{}, {"separate_header": "yes"}])
def test_each_list_of_columns_keeps_its_file_across_restarts(folder, options):
    for value, metrics in enumerate(["ab", "ba"], 1):
        with Feed(f"csv:{folder}", **options) as feed:
            for metric in metrics:
                feed.put("s", T0, {metric: value}, node=metric, generation=value)
    other, = folder.glob("s.*.csv")
    assert re.fullmatch(r"s\.[0-9a-f]{16}\.csv", other.name)
    for path, metric in [(folder / "s.csv", "a"), (other, "b")]:
        header = values(path.with_suffix(".HEADER")) if options else []
        assert header + values(path) == [metric, "1", "2"]


@pytest.mark.parametrize("text, result", [(f"{START},v\n1,2,to", ["v", "to", "1"]),
                                          ("a user's notes", ["a user's notes"])])
def test_a_file_that_was_there_before_is_never_cut(folder, text, result):
    folder.mkdir()
    (folder / "s.csv").write_text(text)
    with Feed(f"csv:{folder}") as feed:
        store(feed, 1)
    assert values(folder / "s.csv") == result
    assert sum(values(path).count("1") for path in folder.glob("*.csv")) == 1


@pytest.mark.parametrize("meddle", [
    lambda path: path.rename(path.with_name("s.csv.1")), lambda path: path.unlink(),
    lambda path: os.truncate(path, 0), lambda path: shutil.rmtree(path.parent),
], ids=["move", "delete", "truncate", "delete-folder"])
def test_a_file_taken_away_costs_nothing_else(folder, meddle):
    with Feed(f"csv:{folder}") as feed:
        store(feed, 1, node="quiet")
        meddle(folder / "s.csv")
        store(feed, 2)
        assert values(folder / "s.csv") == ["v", "2"]
        feed.kill()
    (folder / "s.csv").unlink()
    with Feed(f"csv:{folder}") as feed:
        assert [cursor[3] for cursor in feed.cursors()] == [2, 1]
        store(feed, 3)
    assert values(folder / "s.csv") == ["v", "3"]


def test_the_journal_stays_small_and_drops_only_old_cursors(folder):
    with Feed(f"csv:{folder}") as feed:
        for incarnation, age in enumerate([2 * 86400, 3600]):
            feed.put("s", T0 - age, [], metrics=["v"], incarnation=incarnation + 5)
        feed.put("gone", T0 - 9 * 86400, [], metrics=["v"])
    with Feed(f"csv:{folder}") as feed:
        feed.put("s", T0, [], metrics=["v"])
    with Feed(f"flat:{folder}") as feed:
        for step in range(20):
            feed.put("x", T0 + step, {f"m{i}": 1 for i in range(1000)})
            feed.commit()
    assert (folder / ".kmetric-journal").stat().st_size < 1.2 * 2**20
    with Feed(f"csv:{folder}") as feed:
        assert [cursor[1:4] for cursor in feed.cursors()] == [
            ("gone", 1, 1), ("s", 1, 1), ("s", 6, 1), ("x", 1, 20)]


def test_a_newer_journal_is_refused(folder):
    folder.mkdir()
    (folder / ".kmetric-journal").write_text("kmetric journal 2\n")
    with pytest.raises(StoreError, match="newer kmetric"):
        Feed(f"csv:{folder}")


def test_rollover_by_size(folder):
    with Feed(f"csv:{folder}", rollover_size=140) as feed:
        for value in range(1, 8):
            store(feed, value)
    assert [values(folder / name) for name in names(folder)] == [
        ["v", "1", "2"], ["v", "3", "4"], ["v", "5", "6"], ["v", "7"]]


def test_rollover_by_time(folder):
    with Feed(f"csv:{folder}", rollover="3650d") as feed:
        store(feed, 1)
        store(feed, 2)
        os.utime(folder / "s.csv", (10**9, 10**9))
        store(feed, 3)
    assert {name: values(folder / name) for name in names(folder)} == {
        "s.20010909T014640Z.csv": ["v", "1", "2"], "s.csv": ["v", "3"]}


def test_flat_files(folder):
    with Feed(f"flat:{folder}") as feed:
        feed.put("s", T0, {"x": {"a/b": 1, "c": None}})
        feed.put("s", T0, {"c": 2}, node="n2")
    assert names(folder / "s") == ["a%2Fb.csv", "c.csv"]
    assert (folder / "s/c.csv").read_text().splitlines() == [
        f"{START},instance,value", f"{T0}.000000,0,n1,7,0,0,x,", f"{T0}.000000,0,n2,7,0,0,,2"]


def open_reader(pipe):
    return open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0)


def test_a_pipe_waits_for_a_reader_and_gives_each_a_header(folder):
    os.mkfifo(folder)
    with Feed(f"csv:{folder}") as feed:
        for first in (1, 3):
            with pytest.raises(StoreError, match="has no reader"):
                store(feed, first)
            with open_reader(folder) as reader:
                store(feed, first)
                store(feed, first + 1)
                assert reader.read().decode().splitlines() == ["#set,s", f"{START},v"] + [
                    f"{T0 + value}.000000,0,n1,7,0,0,{value}" for value in (first, first + 1)]


def test_a_slow_reader_gets_each_line_once_and_whole(folder):
    os.mkfifo(folder)
    with open_reader(folder) as reader, Feed(f"csv:{folder}") as feed:
        feed.put("big", T0, [["x" * 60, i] for i in range(15000)], metrics=["v"])
        feed.commit()
        with pytest.raises(StoreError, match="not keeping up"):
            store(feed, 1)
        text = reader.read()
        assert text.endswith(b"\n")
        store(feed, 1)
        lines = (text + reader.read()).decode().splitlines()
    assert [line.rsplit(",", 1)[-1] for line in lines] == [
        "big", "v", *map(str, range(15000)), "s", "v", "1"]


def test_any_store_can_select_nodes_sets_and_metrics(tmp_path, folder):
    db = tmp_path / "k.db"
    for spec in (f"sqlite:{db}", f"csv:{folder}"):
        with Feed(spec, nodes="n[1-2],login*", sets="mem*,cpu", metrics="meminfo.b*, t") as feed:
            for node in ("n1", "n3", "login7"):
                for name in ("meminfo", "vmstat"):
                    feed.put(name, T0, {"r": {"a": 1, "b": None, "b2": 3,
                                              Gauge("t", type=TEXT): "x"}},
                             node=node, gap=("overrun", 1, T0 - 2))
                feed.put("cpu", T0, {"b": 1}, node=node, gap=("overrun", 1, T0 - 2))
    assert query(db, "SELECT metric FROM metrics ORDER BY number") == [("b",), ("b2",), ("t",)]
    assert query(db, "SELECT node, instance, b, b2, t FROM meminfo") == [
        ("n1", "r", None, 3, "x"), ("login7", "r", None, 3, "x")]
    assert query(db, "SELECT node, set_name FROM gaps") == [("n1", "meminfo"),
                                                            ("login7", "meminfo")]
    assert names(folder) == ["gaps.log", "meminfo.csv"]
    assert (folder / "meminfo.csv").read_text().splitlines()[:2] == [
        f"{START},instance,b,b2,t", f"{T0}.000000,0,n1,7,0,0,r,,3,x"]


@pytest.mark.parametrize("spec, options, message", [
    ("data.db", {}, "not KIND:TARGET"), ("sqlite:", {}, "not KIND:TARGET"),
    ("sos:x", {}, "no known kind"),
    ("sqlite:{}/no/k.db", {}, "cannot open .*/no/k.db: No such file"),
    ("sqlite:{}", {}, "Is a directory"),
    ("csv:{}/no/csv", {}, "cannot create .*/no/csv: No such file"),
    ("sqlite:{}/k.db", {"retension": "1d"}, "option: .*retension"),
    ("sqlite:{}/k.db", {"retention": "30"}, "option: .*30"),
    ("csv:{}/csv", {"rollover_size": "big"}, "option: .*big"),
    ("csv:{}/csv", {"nodes": "n[1-"}, r"option: .*n\[1-"),
])
def test_a_wrong_store_gets_a_message_and_leaves_nothing(tmp_path, spec, options, message):
    with pytest.raises(StoreError, match=message):
        Feed(spec.format(tmp_path), **options)
    assert not list(tmp_path.iterdir())
