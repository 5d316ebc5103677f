"""The dashboard's page, in headless Chromium. docs/dashboard.md has the method."""

from __future__ import annotations

import shutil
from pathlib import Path

from measure import Bench, Goal, Row, Trial

DRIVER = Path(__file__).resolve().parent.parent / "web/tests/measure.js"
# The example runs as one process, with no mpirun and so no port.
ALONE = {
    "OMPI_MCA_ess_singleton_isolated": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self",
}


def in_browser(name: str) -> Trial:
    def trial(bench: Bench) -> float:
        if not (bench.folder / "heat.weir").exists():
            bench.run("../examples/heat", ["1024", "60"], ALONE)
        build = {"WEIR_BUILD_DIR": str(bench.programs.parent)}
        return float(bench.run(shutil.which("node") or "node", [str(DRIVER), name], build))

    return trial


ROWS = [
    Row(
        "page-first-plot",
        "from opening a link to a drawn 1024² field",
        "ms",
        {"Weir": in_browser("first-plot"), "an icon alone": in_browser("no-plot")},
        [Goal("Weir", (), 1000, at_most=True)],
    ),
    Row(
        "page-playback",
        "playing that field beside its series",
        "steps/s",
        {"Weir": in_browser("playback"), "the browser's frames": in_browser("frames")},
        [Goal("Weir", (), 20)],
    ),
]
