"""Two processes on loopback stand for two hosts. tests/launch has the plain, whole run."""

import json
import signal

from .support import (
    AE_JAX,
    ENDLESS,
    GRID,
    as_flags,
    finish,
    metrics,
    saved_steps,
    stored,
    train,
    two_hosts,
    until,
)


def start_hosts(spawn, out, settings):
    flags = as_flags(settings | {"cluster": "hosts", "out": out})
    return [spawn(*AE_JAX, "train", *flags, *own) for own in two_hosts()]


def test_a_signal_to_one_host_has_all_save_and_exit(spawn, fresh, tmp_path):
    settings = GRID | {"agents": "ae", "checkpoint_seconds": 0}
    hosts = start_hosts(spawn, tmp_path, settings | ENDLESS)
    until(lambda: sum(step >= 3000 for step in saved_steps(tmp_path)) == 2)
    hosts[1].send_signal(signal.SIGTERM)
    assert [finish(host)[0] for host in hosts] == [143, 143]
    shares = [json.loads(path.read_text()) for path in sorted(tmp_path.rglob("*.runs.json"))]
    assert [[seed for _, _, seed in share] for share in shares] == [[0], [1]]
    assert [row for row in metrics(tmp_path) if int(row["step"]) <= 3000] == fresh(settings)


def test_all_hosts_leave_when_the_first_refuses(spawn, warm, tmp_path):
    train(tmp_path, GRID | {"beta": 0.5})
    before = stored(tmp_path)
    first, second = map(finish, start_hosts(spawn, tmp_path, GRID | {"beta": 2}))
    assert (first[0], second[0]) == (2, 2)
    assert "beta=0.5, not 2.0" in first[1]
    assert "first host refused" in second[1]
    assert stored(tmp_path) == before
