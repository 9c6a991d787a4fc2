# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""python3 -m node FILE [CHECK...]: in a guest, runs the check_ functions of a file here."""

import contextlib
import importlib
import io
import json
import sys
import time
import traceback

checks = importlib.import_module(f"node.{sys.argv[1]}")
for name, check in vars(checks).items():
    if not name.startswith("check_") or sys.argv[2:] and name not in sys.argv[2:]:
        continue
    start, error = time.monotonic(), None
    with contextlib.redirect_stdout(io.StringIO()) as output:
        try:
            check()
        except Exception:
            error = traceback.format_exc()
    print(json.dumps({"name": name, "seconds": round(time.monotonic() - start, 1),
                      "output": output.getvalue(), "error": error}), flush=True)
