"""Only hortcast's own files are replaced, and old results never lie beside new ones."""

import subprocess
import sys

import pytest
import safetensors.numpy

import hortcast as hc
from hortcast.messages import Message
from hortcast.storage.results import MANIFEST, RUN_FILES, claim, onnx_files, publishing

OLD = {
    "report.html": "old",
    "summary.json": "old",
    "forecast-heat.csv": "old",
    "models/heat/model.json": "old",
}
NEW = {"report.html": "new", "summary.json": "new", "models/climate/model.json": "new"}
MINE = {"notes.txt": "mine", "photos/crop.jpg": "mine"}
# Publishes NEW, and dies without any cleaning up just before its Nth change to the disk.
DYING = f"""
import os, sys
from pathlib import Path
from hortcast.storage.results import RUN_FILES, publishing

left = int(sys.argv[2])
def count(event, arguments):
    global left
    if event in ("os.rename", "os.remove", "os.rmdir", "os.mkdir"):
        left -= 1
        if not left:
            os._exit(9)

with publishing(Path(sys.argv[1]), RUN_FILES) as scratch:
    for name, text in {NEW}.items():
        (scratch / name).parent.mkdir(parents=True, exist_ok=True)
        (scratch / name).write_text(text)
    sys.addaudithook(count)
"""


def put(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def publish(folder, files):
    with publishing(folder, RUN_FILES) as scratch:
        put(scratch, files)


def contents(folder):
    names = (path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    return {name: (folder / name).read_text() for name in names if not name.startswith(".hortcast")}


def refusal(path):
    return Message("storage.not_ours", path=path)


def test_a_kill_at_any_step_leaves_no_mix_and_nothing_in_the_way(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    seen = []
    for step in range(1, 200):
        out = tmp_path / str(step)
        with publishing(out, ["plan.csv"]) as scratch:
            put(scratch, {"plan.csv": "another command's"})
        publish(out, OLD)
        put(out, MINE)
        done = subprocess.run([sys.executable, "-c", DYING, out, str(step)], check=False)
        assert claim(out, ["plan.csv"]) == ["plan.csv"]
        (out / "plan.csv").unlink()
        left = dict(contents(out).items() - MINE.items())
        assert left.items() <= OLD.items() or left.items() <= NEW.items()
        assert "report.html" not in left or left in (OLD, NEW)
        seen.append(left)
        publish(out, OLD)
        assert (contents(out), [path.name for path in out.glob(".*")]) == (OLD | MINE, [MANIFEST])
        if done.returncode == 0:
            break
    assert (seen[0], {} in seen, seen[-1]) == (OLD, True, NEW)


def test_new_results_replace_all_the_old_and_nothing_else(tmp_path):
    publish(tmp_path, OLD)
    put(tmp_path, MINE)
    publish(tmp_path, NEW)
    assert contents(tmp_path) == NEW | MINE
    assert not (tmp_path / "models/heat").exists()


def test_a_model_is_saved_over_an_earlier_one_even_if_that_is_damaged(tmp_path, season, site_of):
    site, folder = site_of(season(30)), tmp_path / "models/heat"
    with publishing(tmp_path, RUN_FILES) as scratch:
        hc.fit(site, "heat").save(scratch / "models/heat")
    weights = folder / "model.safetensors"
    weights.write_bytes(weights.read_bytes().replace(b"default", b"damaged"))
    hc.fit(site, "heat", "yesterday").save(folder)
    assert (hc.load(folder).name, len(claim(tmp_path, RUN_FILES))) == ("yesterday", 2)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("model.safetensors", safetensors.numpy.save({}, {"format": "pt"})),
        ("model.safetensors", b""),
        ("model.json", b'["version", "target", "name", "settings"]'),
        ("summary.json", b'{"version": 1, "target": "heat", "name": "mine", "settings": {}}'),
        ("mine.onnx", b"my rival to hortcast"),
        ("mine.onnx.json", b'{"version": 1, "inputs": {}, "outputs": {}}'),
    ],
)
def test_a_users_own_model_is_theirs(refused, tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with refused("storage.not_ours", path=tmp_path / name):
        claim(tmp_path, ["model.*", "summary.json", *onnx_files(tmp_path / "mine.onnx")])


def test_a_failure_halfway_leaves_the_folder_as_it_was(tmp_path):
    def fail_halfway():
        with publishing(tmp_path, RUN_FILES) as scratch:
            put(scratch, NEW)
            raise OSError("No space left on device")

    publish(tmp_path, OLD)
    with pytest.raises(OSError, match="No space"):
        fail_halfway()
    assert contents(tmp_path) == OLD


def test_a_result_that_the_user_has_changed_is_theirs(refused, tmp_path):
    publish(tmp_path, OLD)
    put(tmp_path, {"forecast-heat.csv": "old, with my remarks"})
    with refused("storage.not_ours", path=tmp_path / "forecast-heat.csv"):
        claim(tmp_path, RUN_FILES)


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (["run"], "forecast-harvest.csv"),
        (["run"], "summary.json"),
        (["run"], "models/heat/model.json"),
        (["fit"], "model.json"),
        (["backtest"], "scores-climate.json"),
        (["explain"], "explain-climate.html"),
        (["study", "microclimate"], "results.csv"),
    ],
)
def test_a_users_file_is_refused_before_the_work_starts(hortcast, tmp_path, command, name):
    put(tmp_path / "out", {name: '{"version": 1, "mine": true}'})
    done = hortcast(*command, tmp_path / "not even read.csv", "--out", tmp_path / "out")
    assert (done.returncode, refusal(tmp_path / "out" / name) in done.stderr) == (2, True)
    assert contents(tmp_path / "out") == {name: '{"version": 1, "mine": true}'}


def test_the_weather_is_never_overwritten(hortcast, tmp_path):
    weather = {"forecast-climate.csv": "time,temp_out\n2025-01-01 00:00,5\n"}
    put(tmp_path, weather)
    done = hortcast(
        "run", tmp_path / "exports", "--weather", tmp_path / "forecast-climate.csv", "--out", tmp_path
    )
    assert (done.returncode, contents(tmp_path)) == (2, weather)
    assert refusal(tmp_path / "forecast-climate.csv") in done.stderr


def test_a_users_table_that_looks_like_ours_is_theirs(refused, hortcast, tmp_path):
    (tmp_path / "forecast-harvest.csv").write_text("time,variable,q05,q25,q50,q75,q95\n")
    with refused("storage.not_ours", path=tmp_path / "forecast-harvest.csv"):
        claim(tmp_path, RUN_FILES)
    own = "time,temp_air\n2025-01-01T00:00:00+00:00,20.1\n2025-01-01T01:00:00+00:00,20.3\n"
    for name in ("export.csv", "mine.csv"):
        (tmp_path / name).write_text(own)
    for name, status in (("mine.csv", 2), ("new.csv", 0), ("new.csv", 0)):
        done = hortcast("inspect", "export.csv", "--timezone", "UTC", "--hourly", name, cwd=tmp_path)
        assert done.returncode == status, done.stderr
    assert (tmp_path / "mine.csv").read_text() == own
