# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What `kmetric simulate` must have produced: the twin of user/cli/simulate_values.h."""

MASK = 2**64 - 1
SCALES = (3, 20, 500, 4000, 30000, 200000, 7000000, 60000000, 100000000, 2000000000, 40000000000)
CPU_COLUMNS = "user nice system idle iowait irq softirq steal guest guest_nice".split()


def _mix(x):
    x = x * 0x9E3779B97F4A7C15 & MASK
    return (x ^ x >> 32) * 0x9E3779B97F4A7C15 & MASK


def value(node, generation, metric):
    """The value of metric m<metric> in the set `sim` of the node with that number."""
    if metric % 5 >= 3:
        return 0
    own = _mix(node << 32 | metric)
    noise = _mix(own + generation & MASK) >> 56
    scale = SCALES[metric % 11]
    scale += scale * (own >> 56) >> 8
    if metric % 2 == 0:
        return scale + (scale * (generation * 256 + noise) >> 18)
    phase = (generation + (own >> 40)) % 512
    return scale + (scale * (min(phase, 512 - phase) * 64 + noise) >> 16)


def sim_row(node, generation, nr_metrics=194):
    return {f"m{metric:03}": value(node, generation, metric) for metric in range(nr_metrics)}


def cpu_row(node, generation, cpu):
    own = _mix(~(node << 32 | cpu) & MASK)
    noise = _mix(own + generation & MASK) >> 56
    time, busy = (_mix(node) >> 42) + generation, 64 + (own >> 59)
    return dict.fromkeys(CPU_COLUMNS, 0) | {
        "user": time * busy + noise % 2,
        "system": time * 3 + noise % 3,
        "idle": time * (97 - busy) + 3 - noise % 2 - noise % 3 // 2,
        "iowait": (time + (own >> 48)) // 64,
        "irq": (time + (own >> 48)) // 128,
        "softirq": (time + (own >> 48)) // 16,
    }
