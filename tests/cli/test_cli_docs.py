"""The manual's console examples print what it says, and the examples of --help are valid."""

import re
import shlex
import shutil

import pytest

from command import EXAMPLES, output, run
from mlfast._cli.parser import joined
from mlfast._cli.run import COMMANDS, parser_of

PAGE = (EXAMPLES.parent / "docs" / "command-line.md").read_text(encoding="utf-8")


def rounded(text):
    return re.sub(r"\d\.\d{13,}", lambda found: f"{float(found[0]):.12f}", text)


def test_console_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for path in EXAMPLES.glob("*.csv"):
        shutil.copy(path, tmp_path)
    steps = "".join(re.findall(r"(?s)```console\n(.*?)```", PAGE)).split("$ mlfast ")[1:]
    assert {step.split()[0] for step in steps} == set(COMMANDS)
    for step in steps:
        line, _, printed = step.partition("\n")
        result = run(line)
        said = result.err if "mlfast: read" in printed else result.said
        assert rounded(result.out + said) == rounded(printed), line


@pytest.mark.parametrize("name", COMMANDS)
def test_help_examples_parse_and_each_flag_is_in_the_manual(name):
    text = output(f"{name} --help")
    examples = re.findall(rf"(?m)^ +mlfast {name} (.*)", text + output("--help") + PAGE)
    assert len(examples) > 3
    for line in examples:
        parser_of(name).parse_intermixed_args(joined(shlex.split(line)))
    flags = re.findall(r"(?m)^  (--[a-z-]+)", text)
    assert [flag for flag in flags if flag not in PAGE] == []
