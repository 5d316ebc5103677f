"""How to run a Python that can import weir."""

import sys

from processes import BUILD, build_setting, run

PACKAGES = BUILD / "lib/python3/dist-packages"
SANITIZE = build_setting("WEIR_SANITIZE")


def python_with_weir():
    """The words of its command. A sanitized library must have its runtime loaded first."""
    words = ["env", f"PYTHONPATH={PACKAGES}"]
    if "address" in SANITIZE:
        names = "libasan.so", "libstdc++.so"
        runtimes = [run("cc", f"-print-file-name={name}").stdout.strip() for name in names]
        words += ["LSAN_OPTIONS=detect_leaks=0", f"LD_PRELOAD={' '.join(runtimes)}"]
    return [*words, sys.executable]
