# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Applications beside the module. Nothing here differs between kernels."""

from support import guest


def test_a_users_set_is_stored_with_its_job_beside_the_module():
    guest.run("apps.sh", kernel="6.1", rdma=True)
