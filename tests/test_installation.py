import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from hortcast.simulate.demo import write_exports

ROOT = Path(__file__).parents[1]
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "hortcast", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"torch", "pandas", "numpy"}


def test_a_missing_extra_is_named(tmp_path):
    script = "import sys; sys.modules['statsmodels'] = None; from hortcast.cli import main; main()"
    command = [sys.executable, "-c", script, "study", "microclimate", tmp_path, "--out", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 2
    assert 'pip install ".[study]"' in done.stderr


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    write_exports(folder, days=70)
    return folder


@pytest.mark.parametrize(
    "doc", [page for page in PAGES if EXAMPLE.search(page.read_text())], ids=lambda page: page.name
)
def test_the_examples_in_the_docs_run(doc, exports, tmp_path):
    shutil.copytree(exports, tmp_path / "exports")
    (tmp_path / "example.py").write_text("\n".join(EXAMPLE.findall(doc.read_text())))
    done = subprocess.run(
        [sys.executable, "example.py"], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("doc", PAGES, ids=lambda page: page.name)
def test_links_in_the_docs_lead_somewhere(doc):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", doc.read_text())
    assert [link for link in links if not (doc.parent / link).exists()] == []
