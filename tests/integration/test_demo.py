# SPDX-License-Identifier: GPL-2.0-only OR MIT
import re
import subprocess

from support.daemons import BIN, DEADLINE, TOP


def test_the_demo_shows_live_values_and_a_query(tmp_path):
    (tmp_path / "bin").symlink_to(BIN)
    shown = subprocess.run([TOP / "scripts/demo", tmp_path], check=True, capture_output=True,
                           text=True, timeout=DEADLINE).stdout
    assert re.search(r"meminfo +file .* live", shown)
    assert re.search(r"load1 +\d", shown)
    assert len(re.findall(r"^│ \d{10} │ .* │ \d+", shown, re.M)) == 6
