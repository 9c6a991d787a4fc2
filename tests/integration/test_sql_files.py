# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The database as a file: refusals, retention, days, imports and its write-ahead log."""

import contextlib
import datetime
import random
import sqlite3
import subprocess
import threading
import time

import pytest
from support.stores import BUILD, T0, Counter, Feed, StoreError, column, query

DAY = 86400


@pytest.fixture
def db(tmp_path):
    return tmp_path / "k.db"


def run_sql(path, sql):
    with contextlib.closing(sqlite3.connect(path)) as connection:
        connection.executescript(sql)


def make_newer(path):
    with Feed(f"sqlite:{path}"):
        pass
    run_sql(path, "PRAGMA user_version = 2")


@pytest.mark.parametrize("make, message", [
    (make_newer, "format 2, from a newer kmetric"),
    (lambda path: run_sql(path, "CREATE TABLE t (x)"), "not a kmetric database"),
    (lambda path: run_sql(path, "PRAGMA journal_mode = WAL; CREATE TABLE t (x)"), "not a kmetric"),
    (lambda path: path.write_text("notes\n" * 200), "not a database"),
    (lambda path: path.write_text("x"), "not a database"),
], ids=["newer", "foreign", "foreign-wal", "text", "one-byte"])
@pytest.mark.parametrize("kind", ["sqlite", "import"])
def test_other_files_are_refused_and_left_untouched(db, make, message, kind):
    make(db)
    before = {path: path.read_bytes() for path in db.parent.iterdir()}
    with pytest.raises(StoreError, match=f"{db}.*{message}"):
        Feed(f"{kind}:{db}")
    assert {path: path.read_bytes() for path in db.parent.iterdir()} == before


def test_an_aborted_batch_leaves_no_table_column_or_cursor(db):
    with Feed(f"sqlite:{db}") as feed:
        feed.put("s", T0, {Counter("a"): 1})
        feed.commit()
        for end in (feed.abort, feed.commit):
            assert query(db, "SELECT set_name, metric FROM metrics") == [("s", "a")]
            feed.put("s", T0 + 1, {Counter("a"): 3, "b": 2}, generation=2)
            feed.put("t", T0 + 1, {"x": {"c": 4}}, generation=1, node="n2")
            end()
        assert [cursor[3] for cursor in feed.cursors()] == [2, 1]
    assert query(db, "SELECT a, b FROM s") == [(1, None), (3, 2)]
    assert column(db, "SELECT a FROM s_rate") == [2]
    assert query(db, "SELECT node, instance, c FROM t") == [("n2", "x", 4)]


def test_a_database_that_is_moved_keeps_its_samples_and_hands_on_its_cursors(db):
    with Feed(f"sqlite:{db}") as feed:
        feed.put("s", T0, {"v": 1}, node="quiet")
        feed.commit()
        moved = db.rename(db.with_name("old.db"))
        feed.put("s", T0 + 1, {"v": 2})
        feed.commit()
        assert [cursor[0] for cursor in feed.cursors()] == ["n1", "quiet"]
    assert column(moved, "SELECT v FROM s") == [1]
    assert column(db, "SELECT v FROM s") == [2]


@pytest.mark.parametrize("is_kept", [False, True])
def test_taking_a_damaged_database_away_starts_a_new_one(db, is_kept):
    old = db.with_name("old.db")
    with Feed(f"sqlite:{db}") as feed:
        feed.put("s", T0, {"v": 1})
        feed.commit()
        run_sql(db, "DROP TABLE _sets")
        feed.put("s", T0 + 1, {"v": 2}, generation=2)
        with pytest.raises(StoreError, match="_sets"):
            feed.commit()
        db.rename(old)
        if not is_kept:
            old.unlink()
        feed.put("s", T0 + 1, {"v": 2}, generation=2)
    assert column(db, "SELECT v FROM s") == [2]
    assert not is_kept or column(old, "SELECT v FROM s") == [1]


@pytest.mark.parametrize("options, kept", [({}, [0, 1, 2, 3]), ({"retention": "7d"}, [2, 3])])
def test_only_retention_deletes(db, options, kept):
    now = int(time.time())
    with Feed(f"sqlite:{db}") as feed:
        for value, age in enumerate([400, 8, 6]):
            tick = now - age * DAY
            feed.put("s", tick, {f"job{value}": {"v": value}}, job=value + 1,
                     gap=("overrun", 1, tick - 2))
            feed.put("a", tick, {"v": value}, uid=1)
    with Feed(f"sqlite:{db}", **options) as feed:
        feed.put("s", now, {"job3": {"v": 3}}, job=4, generation=9, gap=("overrun", 1, now - 2))
    assert column(db, "SELECT v FROM s") == kept
    assert column(db, "SELECT value FROM app") == kept[:-1]
    assert column(db, "SELECT job_id - 1 FROM jobs") == kept
    for table in ("gaps", "_values_1_0", "_runs_1", "_ticks_1", "_labels WHERE metric = ''"):
        assert column(db, f"SELECT count(*) FROM {table}") == [len(kept)]


def test_a_node_whose_clock_is_years_ahead_deletes_nothing(db):
    now = int(time.time())
    with Feed(f"sqlite:{db}", retention="1d") as feed:
        feed.put("s", now, {"v": 1})
        feed.commit()
        feed.put("s", now + 999 * DAY, {"v": 2}, node="ahead")
    assert column(db, "SELECT v FROM s") == [1, 2]


def test_daily_files_carry_the_cursors_on_and_expire(db):
    def day(age):
        date = datetime.datetime.now(datetime.timezone.utc) - datetime.timedelta(days=age)
        return db.with_name(f"k-{date:%F}.db")

    expired, last, unstarted = day(30), day(3), day(2)
    for generation, path in enumerate([expired, last], 1):
        with Feed(f"sqlite:{path}") as feed:
            feed.put("s", T0, {"v": generation}, generation=generation)
    unstarted.touch()
    with Feed(f"sqlite:{db}", daily="yes", retention="10d") as feed:
        assert feed.cursors() == [("n1", "s", 1, 2, T0 * 10**9)]
        with pytest.raises(StoreError, match="another aggregator"):
            Feed(f"sqlite:{db}", daily="yes")
        feed.put("s", int(time.time()), {"v": 3}, generation=3)
    files = sorted(db.parent.glob("*.db"))
    assert files[:2] == [last, unstarted]
    assert not list(db.parent.glob(expired.name + "*"))
    assert column(last, "SELECT v FROM s") == [2]
    assert column(files[-1], "SELECT v FROM s") == [3]


def test_importing_in_any_order_and_twice_gives_the_same(db):
    samples = [(step, f"n{node}") for step in range(30) for node in range(3)]
    shuffled = random.Random(1).sample(samples * 2, 180)
    for part, expected in [(shuffled[:40], len(set(shuffled[:40]))),
                           (shuffled, 90 - len(set(shuffled[:40]))), (shuffled, 0)]:
        with Feed(f"import:{db}") as feed:
            for step, node in part:
                feed.put("s", T0 + step, {row: {Counter("c"): step**2} for row in "ab"},
                         node=node, job=1 + step // 10)
            assert feed.commit() == 2 * expected
    assert column(db, "SELECT count(*) FROM s WHERE job_id = 2") == [60]
    assert query(db, "SELECT count(*), sum(c = 2 * (time - ?) - 1) FROM s_rate", T0) == [(174, 174)]
    assert query(db, "SELECT first_seen - ?1, last_seen - ?1 FROM jobs", T0) == [
        (0, 9), (10, 19), (20, 29)]


def test_an_import_shares_a_database_with_its_aggregator(db):
    with Feed(f"sqlite:{db}") as live:
        with Feed(f"import:{db}") as history:
            for step in range(3):
                live.put("s", T0 + step, {"x": {Counter("a", "B"): step}}, job=5)
                live.commit()
                history.put("s", T0 - 9 + step, {"x": {"old": 1, "a": 7}})
                history.put("s", T0 + step, {"x": {"a": 99}, "y": {"a": 8}})
                assert history.commit() == 2
            history.send(job={"job_id": 5, "user": "ada", "node_list": "n9"})
            history.send(job={"job_id": 5, "state": "COMPLETED"})
        assert live.cursors() == [("n1", "s", 1, 3, (T0 + 2) * 10**9)]
    assert column(db, "SELECT a FROM s WHERE instance = 'x'") == [7, 7, 7, 0, 1, 2]
    assert column(db, "SELECT a FROM s_rate WHERE job_id = 5") == [1, 1]
    assert query(db, "SELECT user, state, first_seen FROM jobs") == [("ada", "COMPLETED", T0)]
    assert column(db, "SELECT node FROM job_nodes") == ["n1", "n9"]


def test_the_log_starts_over_under_readers_that_always_overlap(db):
    with Feed(f"sqlite:{db}"):
        pass
    done = threading.Event()
    sizes = []

    def read():
        pair = [sqlite3.connect(db, isolation_level=None) for _ in range(2)]
        while not done.wait(0.01):
            pair[0].execute("BEGIN").execute("SELECT count(*) FROM nodes").fetchall()
            pair[1].rollback()
            pair.reverse()
            sizes.append(db.with_name("k.db-wal").stat().st_size)
        for connection in pair:
            connection.close()

    reader = threading.Thread(target=read)
    reader.start()
    try:
        subprocess.run([BUILD / "bench/store_ingest", "-r", "200", "-b", "4", "x", f"sqlite:{db}"],
                       check=True, capture_output=True)
    finally:
        done.set()
        reader.join()
    written = db.stat().st_size
    db.unlink()
    assert written > 110 << 20
    assert 32 << 20 < max(sizes) < written
