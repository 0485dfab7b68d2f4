"""Rules about the source that no linter knows."""

import re
from collections import Counter
from pathlib import Path

SOURCE = Path(__file__).parents[1] / "src"


def test_no_two_classes_share_a_name():
    texts = [path.read_text("utf-8") for kind in ("*.py", "*.pyx") for path in SOURCE.rglob(kind)]
    names = Counter(re.findall(r"(?m)^(?:cdef )?class _?(\w+)", "\n".join(texts)))
    assert len(names) > 50
    assert [name for name, count in names.items() if count > 1] == []
