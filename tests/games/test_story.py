import functools
import hashlib
import http.server
import threading
from pathlib import Path

import pytest

from ae_jax.errors import UserError
from ae_jax.games import story
from ae_jax.games.tasks import load_task

DEMO = story.DEMO_PATH.read_bytes()


def patched(address, content):
    return DEMO[:address] + content + DEMO[address + len(content) :]


START = int.from_bytes(DEMO[6:8])
DICTIONARY = int.from_bytes(DEMO[8:10])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not a Z-machine story"),
        (b"<html>Not found</html>" * 9, "not a Z-machine story"),
        (DEMO[:3000], "truncated"),
        (patched(0x08, b"\xff\xff"), "damaged header"),
        (patched(DICTIONARY, b"\0\7\x7f\xff"), "damaged dictionary"),
        (patched(START, b"\x8c\xff\xff"), "does not start: the emulator hung"),  # Jumps to itself.
        (patched(START, b"\0\0\0"), "does not start: the emulator halted"),
        (patched(1, b"\2"), "score of .* cannot be read"),  # Global 1 is now the hour.
    ],
    ids=["empty", "html", "cut", "header", "dictionary", "loop", "opcode", "clock"],
)
def test_a_bad_story_is_refused(write, content, message):
    with pytest.raises(UserError, match=message):
        load_task("game", write(content, "story.z3"))


def test_a_missing_story_is_refused(tmp_path, monkeypatch):
    monkeypatch.delenv(story.STORY_VARIABLE, raising=False)
    with pytest.raises(UserError, match="needs a story"):
        load_task("game")
    for path in tmp_path, tmp_path / "absent.z3":
        with pytest.raises(UserError, match="no story file"):
            load_task("egg", str(path))


def test_tasks_refuse_a_story_that_is_not_theirs():
    with pytest.raises(UserError, match="not Zork I"):
        load_task("troll", str(story.DEMO_PATH))
    with pytest.raises(UserError, match="bundled"):
        load_task("demo", str(story.DEMO_PATH))


def test_the_flag_beats_the_environment_and_demo_ignores_it(monkeypatch, faulty_path):
    monkeypatch.setenv(story.STORY_VARIABLE, faulty_path)
    assert story.find_story(None).path == Path(faulty_path)
    assert story.find_story(str(story.DEMO_PATH)).path == story.DEMO_PATH
    assert load_task("demo").story.path == story.DEMO_PATH


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The file that a loopback server offers as Zork I, with the demo's checksum expected."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setattr(story, "ZORK_URL", f"http://127.0.0.1:{server.server_port}/served.z3")
        monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path / "cache" / name)
        monkeypatch.setitem(story.ZORK_FILES, "release 119", hashlib.sha256(DEMO).hexdigest())
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv(story.STORY_VARIABLE, raising=False)
        yield tmp_path / "served.z3"
        server.shutdown()


def test_the_download_is_cached_and_a_damaged_cache_is_renewed(served):
    served.write_bytes(DEMO)
    path = story.find_zork(None).path
    path.write_bytes(DEMO[:100])
    assert story.find_zork(None).data == DEMO
    served.unlink()
    assert story.find_zork(None).path == path


def test_a_failed_or_altered_download_is_refused_and_not_kept(served):
    with pytest.raises(UserError, match=r"Cannot download.*--story"):
        story.find_zork(None)
    served.write_bytes(DEMO + b"\0")
    with pytest.raises(UserError, match="checksum"):
        story.find_zork(None)
    assert not list(served.parent.glob("cache/*/*"))
