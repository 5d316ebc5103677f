"""A few rounds of every scene of `make soak`."""

import os
import sys
from pathlib import Path

from processes import BUILD, require, run


def test_a_short_campaign_finds_nothing(tmp_path):
    campaign = sys.executable, Path(__file__).with_name("campaign.py")
    flags = "--seconds", "2.5", "--seed", "1", "--brief", "--pause", "0"
    environment = {**os.environ, "TMPDIR": str(tmp_path), "WEIR_BUILD_DIR": str(BUILD)}
    report = run(*campaign, *flags, env=environment).stdout
    assert "no loss, hang, crash or leak" in report
    require("SKIPPED" not in report, "the right to make namespaces")
