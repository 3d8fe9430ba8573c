import re
from pathlib import Path

import pytest

MANUAL = (Path(__file__).parents[2] / "docs" / "engine.md").read_text()
EXAMPLES = re.findall(r"(?s)```python\n(.*?)```", MANUAL)


@pytest.mark.parametrize("number", range(6))
def test_the_manual_s_examples_run(number, tmp_path, monkeypatch):
    assert len(EXAMPLES) == 6
    monkeypatch.chdir(tmp_path)
    exec(EXAMPLES[number], {})
