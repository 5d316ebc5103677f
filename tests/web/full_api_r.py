"""An analysis script in real R."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from api import await_state, serving
from processes import require

FIT = """\
given <- commandArgs(trailingOnly = TRUE)
values <- read.csv(given[1])[[given[2]]]
if (is.null(values)) stop("there is no column ", given[2])
x <- seq_along(values) - 1
fit <- lm(values ~ poly(x, as.integer(given[3]), raw = TRUE))
writeLines(format(coef(fit), digits = 15), given[4])
png(given[5], width = 320, height = 240)
plot(x, values)
lines(x, fitted(fit))
invisible(dev.off())
"""


def test_r_fits_and_draws_a_variable_and_its_error_reaches_the_log():
    require(shutil.which("Rscript"), "r-base-core")
    values = np.random.default_rng(1).normal(size=50).cumsum()
    with h5py.File("walk.h5", "w") as file:
        file["T"] = values
    with serving() as api:
        Path("walk.csv").write_bytes(api.raw("download", data="walk.h5", var="T", format="csv"))
        script = api.post(
            "scripts",
            name="fit",
            source={"file": "fit.R", "text": FIT},
            command=["Rscript", "{source}", "{table}", "{column}", "{degree}", "{fit}", "{plot}"],
            inputs=[
                {"name": "table", "type": "file"},
                {"name": "column", "type": "text", "default": "T"},
                {"name": "degree", "type": "integer", "default": 2},
            ],
            outputs=[
                {"name": "fit", "type": "text", "file": "fit.txt"},
                {"name": "plot", "type": "image", "file": "fit.png"},
            ],
        )["id"]
        analysis = api.post("analyses", script=script, inputs={"table": "walk.csv"})
        await_state(api, analysis["run"], "done")
        fit, plot = (api.raw("file", path=output["path"]) for output in analysis["outputs"])
        expected = np.polyfit(np.arange(50), values, 2)[::-1]
        assert [float(word) for word in fit.split()] == pytest.approx(expected)
        assert plot[1:4] == b"PNG" and int.from_bytes(plot[16:20], "big") == 320

        run = api.post("analyses", repeat=analysis["id"], inputs={"column": "U"})["run"]
        await_state(api, run, "failed")
        (attempt,) = api.get("attempts", run=run)["attempts"]
        assert b"there is no column U" in api.raw("file", path=attempt["log"])
