"""Only hortcast's own files are replaced, and a result is all old or all new."""

import subprocess
import sys

import pytest

from hortcast import InputError
from hortcast.storage import results
from hortcast.storage.results import MANIFEST, RUN_FILES, claim, publishing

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
    if event in ("os.rename", "os.remove", "os.link", "os.rmdir", "os.mkdir", "ctypes.dlopen"):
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
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != MANIFEST)
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


def test_a_kill_at_any_step_leaves_all_old_or_all_new(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    seen = []
    for step in range(1, 200):
        out = tmp_path / str(step) / "out"
        publish(out, OLD)
        put(out, MINE)
        done = subprocess.run([sys.executable, "-c", DYING, out, str(step)], check=False)
        seen.append([OLD | MINE, NEW | MINE].index(contents(out)))
        publish(out, OLD)
        assert (contents(out), list(out.parent.iterdir())) == (OLD | MINE, [out])
        if done.returncode == 0:
            break
    assert seen == sorted(seen)
    assert min(seen.count(0), seen.count(1)) > 5


@pytest.mark.parametrize("can_swap", [True, False])
def test_new_results_replace_all_the_old_and_nothing_else(tmp_path, monkeypatch, can_swap):
    if not can_swap:
        monkeypatch.setattr(results, "_exchange", lambda *folders: False)
    out = tmp_path / "out"
    publish(out, OLD)
    put(out, MINE)
    identity = out.stat().st_ino
    publish(out, NEW)
    assert (contents(out), out.stat().st_ino, list(tmp_path.iterdir())) == (NEW | MINE, identity, [out])
    assert not (out / "models/heat").exists()


def test_a_failure_halfway_leaves_the_folder_as_it_was(tmp_path):
    def fail_halfway():
        with publishing(tmp_path, RUN_FILES) as scratch:
            put(scratch, NEW)
            raise OSError("No space left on device")

    publish(tmp_path, OLD)
    with pytest.raises(OSError, match="No space"):
        fail_halfway()
    assert contents(tmp_path) == OLD


def test_a_result_that_the_user_has_changed_is_theirs(tmp_path):
    publish(tmp_path, OLD)
    put(tmp_path, {"forecast-heat.csv": "old, with my remarks"})
    with pytest.raises(InputError, match=r"forecast-heat\.csv.*changed since"):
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
    assert (done.returncode, "did not write it" in done.stderr) == (2, True)
    assert contents(tmp_path / "out") == {name: '{"version": 1, "mine": true}'}


def test_the_weather_is_never_overwritten(hortcast, tmp_path):
    weather = {"forecast-climate.csv": "time,temp_out\n2025-01-01 00:00,5\n"}
    put(tmp_path, weather)
    done = hortcast(
        "run", tmp_path / "exports", "--weather", tmp_path / "forecast-climate.csv", "--out", tmp_path
    )
    assert (done.returncode, "did not write it" in done.stderr, contents(tmp_path)) == (2, True, weather)


def test_a_users_table_that_looks_like_ours_is_theirs(hortcast, tmp_path):
    (tmp_path / "forecast-harvest.csv").write_text("protocol,kg\nmy trial,12\n")
    with pytest.raises(InputError, match="did not write it"):
        claim(tmp_path, RUN_FILES)
    own = "time,temp_air\n2025-01-01T00:00:00+00:00,20.1\n2025-01-01T01:00:00+00:00,20.3\n"
    for name in ("export.csv", "mine.csv"):
        (tmp_path / name).write_text(own)
    for name, status in (("mine.csv", 2), ("new.csv", 0), ("new.csv", 0)):
        done = hortcast("inspect", "export.csv", "--timezone", "UTC", "--hourly", name, cwd=tmp_path)
        assert done.returncode == status, done.stderr
    assert (tmp_path / "mine.csv").read_text() == own
