import pytest
from processes import BUILD, run

EXAMPLES = BUILD / "examples/net"
CONTACT = "service.contact"


def serve(start, name):
    server = start(EXAMPLES / name, "serve", CONTACT)
    server.wait_for("serving")
    return server


@pytest.mark.parametrize(
    "name, lines",
    [
        ("messages", ["echo 1: one", "echo 2: two", "echo 3: three"]),
        ("rma", ["the quick brown fox"]),
        (
            "rpc",
            ["10 / 4 = 2.5", "refused: cannot divide 10 by zero"]
            + [f"6 / {n} = {6 // n}" for n in (1, 2, 3)],
        ),
        ("bulk", [f"sum {3 * sum(range(1_000_000))}"]),
    ],
)
def test_a_client_and_its_server(start, name, lines):
    serve(start, name)
    assert run(EXAMPLES / name, "use", CONTACT).stdout.splitlines() == lines


def test_clients_draw_different_tickets_and_agree_on_a_leader(start):
    serve(start, "atomics")
    clients = [start(EXAMPLES / "atomics", "use", CONTACT) for _ in range(4)]
    tickets, leaders = zip(*(client.finish().stdout.split(", ") for client in clients), strict=True)
    assert sorted(tickets) == [f"ticket {n}" for n in (1, 2, 3, 4)]
    assert len(set(leaders)) == 1


def test_a_client_with_no_server_says_so():
    assert CONTACT in run(EXAMPLES / "rpc", "use", CONTACT, status=1).stderr
