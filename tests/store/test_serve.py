"""The serve command."""

import os
import resource
import signal

import pytest


@pytest.mark.parametrize(
    "flags, complaint",
    [
        ([], "--pool"),
        (["--pool", "/p", "--memory", "0"], "at least 1MiB"),
        (["--pool", "/p", "--memory", "lots"], "--memory"),
        (["--pool", "/p", "--replicas", "0"], "from 1 to 1024"),
        (["--pool", "/p", "--seat", "1024"], "from 0 to 1023"),
        (["--pool", "/p", "--ports", "9-1"], "a range"),
    ],
)
def test_misuse_is_named(weir, flags, complaint):
    assert complaint in weir("serve", *flags, status=2).stderr


@pytest.mark.parametrize(
    "flags, complaint",
    [
        (["--pool", "pool"], "cannot join pool 'pool'"),
        (["--pool", "/p", "--lease", "never"], "lease"),
        (["--pool", "/p", "--operators", "absent"], "weir-operator-absent.so"),
        (["--pool", "/p", "--operators", "./absent.so"], "./absent.so"),
        (["--pool", "/p", "--transport", "pigeon"], "pigeon"),
    ],
)
def test_a_failure_to_start_is_named(weir, flags, complaint):
    assert complaint in weir("serve", *flags, status=1).stderr


def test_members_take_seats_and_agree_on_replicas(weir):
    first = weir.start("serve", "--pool", "/a", "--pool", "/b", "--replicas", "ALL")
    first.wait_for("serving /b at seat 0")
    assert "every member" in weir("serve", "--pool", "/a", "--replicas", "2", status=1).stderr
    assert "seat 0" in weir("serve", "--pool", "/a", "--seat", "0", status=1).stderr
    second = weir.start("serve", "--pool", "/b", "--memory", "64MiB")
    second.wait_for("serving /b at seat 1, with 64 MiB")
    first.send_signal(signal.SIGINT)
    second.terminate()
    first.finish()
    second.finish()


def test_an_entry_that_is_no_pool_is_left_alone(weir):
    weir.start("serve", "--pool", "/a").wait_for("serving")
    weir("dir", "create", "/notes", "not a layout")
    assert "not a pool" in weir("serve", "--pool", "/notes", status=1).stderr
    assert "not a layout" in weir("dir", "show", "/notes").stdout


def test_a_second_signal_ends_a_drain_that_is_stuck(weir):
    servers = []
    for _ in range(2):
        servers.append(weir.start("serve", "--pool", "/a", "--lease", "60"))
        servers[-1].wait_for("serving")
    servers[1].send_signal(signal.SIGSTOP)
    os.waitpid(servers[1].pid, os.WUNTRACED)  # until then its other threads run on
    servers[0].terminate()
    servers[0].wait_for("another signal")
    servers[0].terminate()
    assert "stopped at once" in servers[0].finish(status=1).stderr
    servers[1].kill()


def test_a_server_takes_more_members_than_its_soft_limit_of_descriptors_would(weir):
    def lower_limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (40, 1024))

    for _ in range(12):
        server = weir.start("serve", "--pool", "/a", "--memory", "1MiB", preexec_fn=lower_limit)
        server.wait_for("serving")
    weir("pool", "wait", "/a", "--members", "12")
