"""Every Python block of the README and the manual runs. The blocks of a page share one namespace."""

import re
import sys
import textwrap
import types
from pathlib import Path

import pytest

import xact

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"^( *)```python\n(.*?)^\1```", re.DOTALL | re.MULTILINE)
PAGES = [
    page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if BLOCK.search(page.read_text())
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch, request):
    threads = xact.get_num_threads()
    request.addfinalizer(lambda: xact.set_num_threads(threads))
    module = types.ModuleType(f"page_{page.stem}")
    monkeypatch.setitem(sys.modules, module.__name__, module)  # so that the examples' classes pickle
    monkeypatch.chdir(tmp_path)
    text = page.read_text()
    for block in BLOCK.finditer(text):
        padding = "\n" * text.count("\n", 0, block.start(2))  # a traceback then names the page's own line
        exec(compile(padding + textwrap.dedent(block[2]), page, "exec"), vars(module))
