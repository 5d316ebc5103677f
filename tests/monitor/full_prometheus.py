"""What the monitor exports, before Prometheus's own checker."""

import re
import shutil
import urllib.request

from monitoring import LUSTRE, Center, Traffic, job_entry, lustre, stats
from processes import require, run, until


def check(text):
    tool = shutil.which("promtool")
    require(tool, "promtool")
    assert "weir_" in text
    run(tool, "check", "metrics", stdin=None, input=text)


def test_samples(weir):
    for root in ["/", *LUSTRE.glob("lustre-*")]:
        check(weir("mon", "sample", "--root", root, "--format", "prometheus").stdout)


def test_the_endpoint(weir, monkeypatch):
    def write(count):
        lustre("oss", "obdfilter/f-OST0000/job_stats", job_entry('a"b\\ \u00e9', count))
        lustre("oss", "obdfilter/f-OST0000/stats", stats(count))

    with Center(weir, monkeypatch) as center, Traffic(write):
        for i, root in enumerate(["/", "oss", *LUSTRE.glob("lustre-*")]):
            center.collect(f"n{i}", root=root)
        hub = center.serve("", "--prometheus", "0")
        url = re.search(r"http://\S+", hub.said.decode())[0]
        fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
        check(until(lambda: "weir_server_job_" in (text := fetch(url).read().decode()) and text))
