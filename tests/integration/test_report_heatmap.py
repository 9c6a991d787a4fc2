# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""kmetric report heatmap, and its snapshot of a torus."""

import pytest
from PIL import Image

from support.reports import pick
from support.stores import T0, Counter, Gauge


def test_a_counter_is_a_rate_summed_over_its_instances(reports):
    opens = Counter("open")
    with reports.feed() as feed:
        for step, (home, scratch) in enumerate([(0, 0), (10, 20), (110, 520), (120, 540)]):
            feed.put("lustre", T0 + 10 * step, {"home": {opens: home}, "scratch": {opens: scratch}})
            feed.put("lustre", T0 + 10 * step, {"home": {opens: 10 * step}}, node="n2")
    report = reports.json("heatmap", "lustre.open")
    assert report["nodes"] == [{"node": "n1", "peak": 60, "peak_time": T0 + 20, "mean": 22},
                               {"node": "n2", "peak": 1, "peak_time": T0 + 10, "mean": 1}]
    assert report["units"]["nodes"] == {"peak": "/s", "mean": "/s"}
    assert reports.json("heatmap", "open", instance="scr*")["nodes"][0]["peak"] == 50
    assert "lustre.open per second, by node and time" in reports.plot("heatmap", "lustre.open")


def test_a_reboot_is_no_peak_and_a_missing_value_is_no_zero(reports):
    with reports.feed() as feed:
        for step, value in enumerate([10**9, 10**9 + 4, None, 10**9 + 12]):
            feed.put("vmstat", T0 + step, {Counter("pgfault"): value, "free": value and 8})
        for step in (10, 11):
            feed.put("vmstat", T0 + step, {Counter("pgfault"): 2 * step, "free": 8}, incarnation=2,
                     mono=step)
    assert pick(reports.json("heatmap", "pgfault")["nodes"], "peak", "mean") == [(4, 3)]
    assert pick(reports.json("heatmap", "free")["nodes"], "peak", "mean") == [(8, 8)]


def test_rows_that_repeat_others_are_not_counted_twice(reports):
    written, sent = Counter("sectors_written", "sectors"), Counter("tx_bytes", "B")
    with reports.feed() as feed:
        for step in range(2):
            disks = ["sda", "sda1", "nvme0n1", "nvme0n1p2", "dm-0", "md127", "loop3", "zram0"]
            feed.put("diskstats", T0 + step, {name: {written: step} for name in disks})
            links = ["lo", "eth0", "eth0.7", "bond0", "ib0"]
            feed.put("netdev", T0 + step, {name: {sent: step} for name in links})
            feed.put("hwmon", T0 + step, {"a": {"temp": 50}, "b": {"temp": 70}})
    assert reports.json("heatmap", "sectors_written")["nodes"][0]["peak"] == 2 * 512
    assert reports.json("heatmap", "tx_bytes")["nodes"][0]["peak"] == 2
    assert reports.json("heatmap", "tx_bytes", instance="*")["nodes"][0]["peak"] == 5
    assert reports.json("heatmap", "temp")["nodes"][0]["peak"] == 70


def test_one_sample_of_one_node_makes_a_plot(reports):
    with reports.feed() as feed:
        feed.put("meminfo", T0, {Gauge("Active", "kB"): 2048})
    assert {"n1", "MiB"} <= set(reports.plot("heatmap", "Active"))


def test_a_short_peak_survives_a_long_time(reports):
    with reports.feed() as feed:
        for step in range(3000):
            feed.put("s", T0 + step, {"m": 1000 if step == 1234 else 1})
    cells = reports.json("heatmap", "m", table="cells")["cells"]
    assert len(cells) == 300
    assert [(cell["time"], cell["value"]) for cell in cells if cell["value"] != 1] == \
        [(T0 + 1230, 1000)]


def test_an_applications_metric(reports):
    with reports.feed() as feed:
        for step in range(3):
            feed.put("solver", T0 + step, {Counter("steps"): 7 * step, "error": 9}, uid=1000)
    assert reports.json("heatmap", "app.solver.steps")["nodes"][0]["peak"] == 7
    assert reports.json("heatmap", "app.solver.error")["nodes"][0]["peak"] == 9


def darkest_pixels(png):
    """The line of each pixel, left of the colour scale, that has the scale's top colour."""
    with Image.open(png) as image:
        frame = image.convert("RGB").crop((0, 0, 1090, image.height))
    return [at // frame.width for at, (red, green, blue) in enumerate(frame.getdata())
            if red < 0x60 and green < 0x10 and blue > 0x10]


def test_one_hot_node_among_27648_stays_visible(reports):
    reports.simulate("-n", 27648, "-t", 3, "-s", "lustre")
    cells = reports.json("heatmap", "lustre.open", table="cells", plot="map.png")["cells"]
    [hot] = [cell for cell in cells if cell["value"] > 20]
    assert hot["value"] == 500 and hot["first_node"] <= "node17280" <= hot["last_node"]
    lines = darkest_pixels(reports.lab.path("map.png"))
    assert len(lines) > 2 * 400 and 2 <= len(set(lines)) <= 4


@pytest.fixture
def cube(reports):
    with reports.feed() as feed:
        for step in range(3):
            for node in range(9):
                feed.put("s", T0 + 10 * step, {"m": 50 if (node, step) == (5, 1) else node + step},
                         node=f"n{node}")
    lines = [f"n{node} {node % 2} {node // 2 % 2} {node // 4}\n" for node in range(8)]
    reports.lab.path("xyz").write_text("".join(lines))
    return reports


def test_the_snapshot_is_of_the_highest_moment(cube):
    report = cube.json("heatmap", "m", coordinates="xyz", top=2)
    assert report["facts"]["snapshot_time"] == T0 + 10
    assert pick(report["snapshot"], "node", "x", "y", "z", "value") == \
        [("n5", 1, 0, 1, 50), ("n7", 1, 1, 1, 8)]
    assert report["notes"] == ["The snapshot lacks 1 node with no coordinates, such as n8."]
    assert {"X", "Y", "Z", "The network at 2023-11-14 22:13:30, in the same colours"} <= \
        set(cube.plot("heatmap", "m", coordinates="xyz"))


def test_the_snapshot_at_a_chosen_time(cube):
    report = cube.json("heatmap", "m", coordinates="xyz", at=T0 + 18, top=1)
    assert pick(report["snapshot"], "node", "value") == [("n7", 9)]
    assert "X" in cube.plot("heatmap", "m", coordinates="xyz", at=T0, nodes="n[0-1],n5")
    assert "has a value at 2023-11-14 23:13:20" in cube.error("heatmap", "m", coordinates="xyz",
                                                              at=T0 + 3600)
    assert "cannot open nowhere" in cube.error("heatmap", "m", coordinates="nowhere")
