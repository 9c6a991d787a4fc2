# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""kmetric report heatmap, and its snapshot of a torus."""

from support.stores import T0, Counter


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
