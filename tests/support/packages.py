# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Runs make and the packaging tools as somebody at a shell would."""

import os
import subprocess

from support.daemons import TOP

# What a compute node installs, besides the module.
NODE_PACKAGES = "common", "node"


def output(*argv, **popen):
    env = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    result = subprocess.run([str(word) for word in argv], env=env, text=True, capture_output=True,
                            **popen)
    assert result.returncode == 0, f"{argv}:\n{result.stdout}{result.stderr}"
    return result.stdout


def clone(folder):
    """Of what is committed."""
    output("git", "clone", "-q", TOP.as_uri(), folder)
    return folder
