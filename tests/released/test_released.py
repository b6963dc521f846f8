"""Folders that releases wrote give the answers that those releases gave. See make.py."""

import hashlib
import itertools
import json
import shutil
import tarfile
from pathlib import Path
from types import SimpleNamespace

import pytest

import ae_jax
from ae_jax.cli.main import main
from ae_jax.errors import UserError

from ..runs.support import as_flags, stored
from ..support import cache_vectors
from . import kinds

pytestmark = pytest.mark.usefixtures("warm")
VERSIONS = (1, 2)
both_formats = pytest.mark.parametrize("version", VERSIONS)


def each_folder(*left_out):
    pairs = [(v, kind) for v in VERSIONS for kind in kinds.kinds_in(v) if kind not in left_out]
    return pytest.mark.parametrize(("version", "kind"), pairs)


@pytest.fixture
def unpack(tmp_path):
    def unpack(version, kind):
        with tarfile.open(Path(__file__).with_name(f"format-{version}.tar.xz")) as archive:
            archive.extractall(tmp_path, filter="data")
        cache_vectors(tmp_path / "vectors.txt")
        config = tmp_path / kind / "config.json"
        config.write_text(config.read_text().replace(kinds.HERE, str(tmp_path)))
        expected = json.loads((tmp_path / f"{kind}.json").read_text())
        settings = kinds.settings_of(kind, tmp_path)
        return SimpleNamespace(out=tmp_path / kind, settings=settings, **expected)

    return unpack


def assert_alike(now, then, where="answers"):
    """Later code may add keys, and another processor may round otherwise."""
    if isinstance(then, dict):
        for key in then:
            assert_alike(now[key], then[key], f"{where}.{key}")
    elif isinstance(then, list):
        assert len(now) == len(then), where
        for index, pair in enumerate(zip(now, then, strict=True)):
            assert_alike(*pair, f"{where}[{index}]")
    elif isinstance(then, float):
        assert now == pytest.approx(then, rel=2e-3, abs=2e-4), where
    else:
        assert now == then, where


def moves(shown):
    """The commands and returns in `play`, which shows a repeated command once or each time."""
    return [line for line, _ in itertools.groupby(s for s in shown or () if s[0] != "[")]


def refusal(folder, settings):
    before = stored(folder.out)
    with pytest.raises(UserError) as error:
        ae_jax.train(folder.out, **settings)
    assert stored(folder.out) == before
    return str(error.value)


@each_folder("words")
def test_a_folder_answers_alike_and_stays_as_it_was(unpack, version, kind):
    folder = unpack(version, kind)
    before = stored(folder.out)
    answers = kinds.answers(folder.out, folder.settings.get("env"), folder.observations)
    assert moves(answers.pop("play")) == moves(folder.play)
    assert_alike(answers, {name: getattr(folder, name) for name in answers})
    assert {row["score"] for row in answers["metrics"]} == {None}
    assert stored(folder.out) == before


@each_folder("stranger", "words", "frontier_paper")
def test_a_folder_extends_alike(unpack, version, kind):
    folder = unpack(version, kind)
    settings = folder.settings
    if "env" in settings:
        assert "pass same_env=True once" in refusal(folder, settings)
        settings |= {"same_env": True}
    run = ae_jax.train(folder.out, **kinds.longer(settings))
    now = {"metrics": kinds.metrics(run), "judgements": kinds.judgements(run, folder.observations)}
    assert_alike(now, folder.longer)


@both_formats
@pytest.mark.parametrize("kind", ["grid", "demo", "gymnasium"])
def test_a_folder_is_reported(unpack, version, kind):
    folder = unpack(version, kind)
    assert main(["report", str(folder.out)]) == 0
    assert_alike(json.loads((folder.out / "summary.json").read_text()), folder.summary)
    assert folder.summary["cells"][0]["task"] in (folder.out / "report.html").read_text()


@both_formats
def test_a_changed_game_gives_its_report_but_is_not_extended(unpack, version, capsys):
    folder = unpack(version, "stranger")
    for _ in ("as released", "once migrated"):
        for more in ({"steps": 200}, {"seeds": 2}, {"agents": "ae,vanilla"}, {"beta": [0.5, 1]}):
            assert "now behaves otherwise" in refusal(folder, folder.settings | more)
        assert main(["train", f"--out={folder.out}", *as_flags(folder.settings)]) == 0
        assert "Nothing was trained" in capsys.readouterr().err
    assert_alike(kinds.metrics(ae_jax.load(folder.out)), folder.metrics)


@both_formats
def test_the_same_command_makes_a_folder_hold_its_lists(unpack, version, tmp_path):
    folder = unpack(version, "list")
    versions = ae_jax.load(folder.out).config["versions"]
    moved = (tmp_path / "commands.txt").rename(tmp_path / "moved.txt")
    with pytest.raises(UserError, match=r"commands\.txt, which is not there"):
        ae_jax.load(folder.out).evaluate(2)
    ae_jax.train(folder.out, **folder.settings | {"actions": moved})
    moved.unlink()
    (tmp_path / "refusals.txt").unlink()
    run = ae_jax.load(shutil.copytree(folder.out, tmp_path / "copy"))
    assert_alike(run.evaluate(2), folder.eval)
    assert_alike(kinds.judgements(run, folder.observations), folder.judgements)
    assert run.config["versions"] == versions


def test_format_1_kept_the_curly_quotes_of_a_refusal(unpack, tmp_path):
    folder, phrases = unpack(1, "list"), ["you move the net", "nothing\u2019s here"]
    (tmp_path / "refusals.txt").write_text("\n\n".join(phrases).upper(), "utf-8")
    config = ae_jax.load(folder.out).config
    ((checksums, *_),) = config["inputs"].values()
    checksums["refusals"] = hashlib.sha256(json.dumps(phrases).encode()).hexdigest()
    (folder.out / "config.json").write_text(json.dumps(config))
    assert_alike(ae_jax.load(folder.out).evaluate(2), folder.eval)


def test_a_stored_frontier_knows_the_same_and_now_plays_on(unpack):
    folder = unpack(2, "words")
    before = stored(folder.out)
    now = kinds.answers(folder.out, None, folder.observations)
    assert_alike(now, {"metrics": folder.metrics, "summary": folder.summary})
    # `shared` has the first half of each list.
    assert_alike(now["eval"][:2], folder.eval[:2])
    assert_alike(now["judgements"][:2], folder.judgements[:2])
    for judged, then in zip(now["judgements"][2:], folder.judgements[2:], strict=True):
        assert_alike(judged, {name: then[name] for name in ("estimate", "width")})
    assert [row["return"] for row in (folder.eval[2], now["eval"][2])] == [-6, -1]
    assert stored(folder.out) == before


def test_a_frontier_of_an_earlier_design_is_not_extended(unpack):
    folder = unpack(2, "words")
    for _ in ("as released", "once migrated"):
        assert "`frontier` now searches otherwise" in refusal(folder, kinds.longer(folder.settings))
        assert_alike(kinds.metrics(ae_jax.train(folder.out, **folder.settings)), folder.metrics)


def test_the_frontier_alone_needs_no_vectors(unpack, tmp_path):
    folder = unpack(2, "frontier_paper")
    (tmp_path / "vectors.txt").unlink()
    run = ae_jax.load(folder.out)
    assert_alike(run.evaluate(2), folder.eval)
    assert moves(kinds.played(run)) == moves(folder.play)


def test_an_environment_is_vouched_for_once(unpack):
    folder = unpack(2, "jax_table")
    with pytest.raises(UserError, match="another environment"):
        ae_jax.load(folder.out).evaluate(2, kinds.Corridor, success=lambda step: step.reward > 0)
    ae_jax.train(folder.out, **folder.settings, same_env=True)
    assert_alike(kinds.metrics(ae_jax.train(folder.out, **folder.settings)), folder.metrics)
