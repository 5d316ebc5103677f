import sys

import pytest
from processes import BUILD, build_setting, run

PACKAGES = BUILD / "lib/python3/dist-packages"
SANITIZE = build_setting("WEIR_SANITIZE")


@pytest.fixture
def python_command(monkeypatch):
    """A Python that can import weir. A sanitized library must have its runtime loaded first."""
    monkeypatch.setenv("PYTHONPATH", str(PACKAGES))
    if "address" not in SANITIZE:
        return [sys.executable]
    runtimes = [
        run("cc", f"-print-file-name={n}").stdout.strip() for n in ("libasan.so", "libstdc++.so")
    ]
    monkeypatch.setenv("LSAN_OPTIONS", "detect_leaks=0")
    return ["env", f"LD_PRELOAD={' '.join(runtimes)}", sys.executable]
