# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What Documentation/examples/solver.c prints, and what it should."""

import math

import pytest


def rows_of(output, size, steps):
    """Checks the answer, and returns each CPU's final number of rows."""
    values = {line.split()[0]: float(line.split()[1]) for line in output.strip().splitlines()}
    # The plate starts in its lowest mode, which each step only scales.
    angle = math.pi / (size - 1)
    assert values["heat"] == pytest.approx(math.cos(angle) ** steps / math.tan(angle / 2) ** 2,
                                           rel=1e-10)
    rows = [int(value) for name, value in values.items() if name.startswith("cpu")]
    assert sum(rows) == size - 2
    return rows
