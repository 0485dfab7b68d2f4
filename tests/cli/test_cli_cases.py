"""Small files of the kinds that people hold, with what may happen to each at the first try."""

import json
import re
from pathlib import Path

import pytest

from command import run

CASES = json.loads(Path(__file__).with_name("file_cases.json").read_text(encoding="utf-8"))


def gives_expected(out, case):
    found = json.loads(out)["metrics"]
    return {key: found[key] for key in case["expected"]} == pytest.approx(case["expected"])


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case(case, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in case["files"].items():
        Path(name).write_bytes(text.encode(case.get("encodings", {}).get(name, "utf-8")))
    status, out, err = run("", *case["command"], "--format", "json")
    if status:
        assert (status, err.count("\n")) == (2, 1)
        assert case["first_try"] != "right", err
        assert case["first_try"] == "refused" or " --" in err
    elif not gives_expected(out, case):
        assert case["first_try"] == "warns", err
        assert re.search(f"warning: .* {case['flags'][0]}", err), err
    else:
        assert case["first_try"] != "refused"
    if "flags" in case:
        status, out, err = run("", *case["command"], *case["flags"], "--format", "json")
        assert status == 0, err
        assert gives_expected(out, case), err
