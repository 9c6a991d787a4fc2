# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""File samplers on real sources. They use nothing that differs between the kernels."""

from support import guest


def test_nfs_infiniband_and_control_beside_the_module():
    guest.run("samplers.sh", rdma=True)
