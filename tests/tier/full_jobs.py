"""The limit on jobs that drain at once."""

from pathlib import Path


def test_the_65th_job_waits_for_a_place(node):
    def drafts():
        return len(list(Path("slow").rglob(".weir-tier-*")))

    Path("data").write_bytes(b"x" * 200_000)
    node.serve(rate=1200, settle=0)
    for job in range(65):
        node.shell(f"cp data slow/{job}", "--job", str(job))
    node.until(lambda: drafts() >= 64)
    assert len(node.held()) == 65 and drafts() == 64
    node.kill()
    node.serve(settle=0).await_empty()
    assert all(Path(f"slow/{job}").read_bytes() == b"x" * 200_000 for job in range(65))
