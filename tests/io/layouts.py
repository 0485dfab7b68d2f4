"""One small evaluation, written in each layout that people hold it in."""

import csv
import io
import json
import zipfile
from typing import NamedTuple

import numpy as np
from io_tools import save

N_ROWS = 14
NAMES = {
    "words": ["owl", "bat", "yak", "elk", "cod"],
    "phrases": ["sci fi", "drama", "film noir", "No Finding", "war"],
    "codes": ["GO:0005", "GO:0071", "GO:0002", "GO:0913", "GO:0044"],
    "numbers": ["410", "250", "38", "7", "4019"],
    "accents": ["café", "thé", "Größe", "猫", "año"],
}
KEYS = {
    "id": lambda row: f"r{row}",
    "filename": lambda row: f"img_{row:03}.png",
    "pmid": lambda row: 9_000 + 7 * row,
    "headline": lambda row: f"Story number {row}",
    "clip": lambda row: f"-x{row}_Q",
    "ImageId": lambda row: row + 1,
}

_rng = np.random.default_rng(5)
TRUTH = _rng.random((N_ROWS, 5)) < 0.4
TRUTH[3], TRUTH[0] = False, [True, True, False, True, False]
SCORES = (_rng.random(TRUTH.shape) * 0.7 + 0.25 * TRUTH + 0.01).round(4)


class Sheet(NamedTuple):
    """A matrix in one file's order of rows and columns, and how that file is to show its key."""

    values: np.ndarray
    names: list
    key: str
    ids: list
    key_is_last: bool = False
    has_counter: bool = False

    def rows(self):
        return zip(self.ids, self.values.tolist(), strict=True)

    def listed(self, row):
        return [name for name, value in zip(self.names, row, strict=True) if value]

    def scored(self, row):
        return sorted(zip(self.names, row, strict=True), key=lambda pair: -pair[1])

    def records(self, cells):
        """Give each row its key, and the members that `cells` makes of it."""
        for number, (key, row) in enumerate(self.rows()):
            record = (
                {**cells(row), self.key: key} if self.key_is_last else {self.key: key, **cells(row)}
            )
            yield {"": number} | record if self.has_counter else record


def delimited(records, delimiter=","):
    records, text = list(records), io.StringIO()
    writer = csv.DictWriter(text, records[0], delimiter=delimiter, lineterminator="\n")
    writer.writeheader()
    writer.writerows(records)
    return text.getvalue()


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def zipped(name, text):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(f"__MACOSX/._{name}", b"\0\5")
        archive.writestr(f"export/{name}", text)
    return content.getvalue()


def workbook(records):
    import openpyxl

    records, book, content = list(records), openpyxl.Workbook(), io.BytesIO()
    for row in [["Results"], [], list(records[0]), *(list(record.values()) for record in records)]:
        book.active.append(row)
    book.create_sheet("Empty")
    book.save(content)
    return content.getvalue()


def by_column(records):
    records = list(records)
    return {name: [record[name] for record in records] for name in records[0]}


def wide(sheet, spell=lambda value: value):
    return sheet.records(lambda row: dict(zip(sheet.names, map(spell, row), strict=True)))


def lists(sheet, name, spell=lambda names: names):
    return sheet.records(lambda row: {name: spell(sheet.listed(row))})


def scored(sheet, name, spell):
    return sheet.records(lambda row: {name: spell(sheet.scored(row))})


def objects(pairs):
    return [{"label": label, "score": score} for label, score in pairs]


def with_metadata(records):
    for record in records:
        number = sum(map(ord, str(next(record[key] for key in KEYS if key in record))))
        yield record | {"age": 20 + number % 7, "width": 0.5 + number % 3, "site": "AB"[number % 2]}


def long_table(sheet, header, delimiter, with_values):
    lines = [
        [key, name, *[value] * with_values]
        for key, row in sheet.rows()
        for name, value in zip(sheet.names, row, strict=True)
        if value or with_values
    ]
    lines += [[key, ""] for key, row in sheet.rows() if not any(row) and not with_values]
    lines = [[sheet.key, "term", *["confidence"] * with_values]] * header + lines
    return "".join(delimiter.join(map(str, line)) + "\n" for line in lines)


def ragged(sheet):
    rows = ([key, *sheet.listed(row)] for key, row in sheet.rows())
    return "".join("\t".join(map(str, row)) + "\n" for row in [[sheet.key, "tags"], *rows])


def choices(names):
    return names[0] if len(names) == 1 else json.dumps({"choices": names}) * bool(names)


def parallel(sheet, spell=lambda cells: cells):
    def cells(row):
        labels, scores = map(list, zip(*sheet.scored(row), strict=True))
        return {"labels": spell(labels), "scores": spell(scores)}

    return sheet.records(cells)


# By suffix: the content, and the options without which it may be refused.
SETS = {
    "wide.csv": lambda s: delimited(wide(s, int)),
    "letters.tsv": lambda s: delimited(wide(s, "NY".__getitem__), "\t"),
    "metadata.csv": lambda s: delimited(with_metadata(wide(s, int)), ";"),
    "bars.csv": lambda s: delimited(lists(s, "labels", "|".join)),
    "semicolons.csv": lambda s: delimited(with_metadata(lists(s, "Finding Labels", "; ".join))),
    "commas.tsv": lambda s: delimited(lists(s, "genres", ",".join), "\t"),
    "literal.csv": lambda s: delimited(lists(s, "topics", str)),
    "numpy.csv": lambda s: delimited(lists(s, "found", lambda names: str(np.array(names)))),
    "choices.csv": lambda s: delimited(lists(s, "label", choices)),
    "lists.jsonl": lambda s: json_lines(with_metadata(lists(s, "accept"))),
    "cats.jsonl": lambda s: json_lines(
        s.records(lambda row: {"cats": dict(zip(s.names, map(float, row), strict=True))})
    ),
    "records.json": lambda s: json.dumps(list(lists(s, "tags")), indent=2),
    "wrapped.json": lambda s: json.dumps({"version": 2, "data": list(wide(s, int))}),
    "keyed.json": lambda s: json.dumps({key: s.listed(row) for key, row in s.rows()}),
    "columns.json": lambda s: json.dumps(by_column(lists(s, "labels"))),
    "wide.xlsx": lambda s: workbook(wide(s)),
    "lists.xlsx": lambda s: workbook(lists(s, "tags", "|".join)),
    "lists.zip": lambda s: zipped("a.jsonl", json_lines(lists(s, "tags"))),
    "long.tsv": lambda s: long_table(s, False, "\t", False),
    "long.csv": lambda s: long_table(s, True, ",", False),
    "ragged.tsv": ragged,
}
VALUES = {
    "wide.csv": lambda s: delimited(wide(s)),
    "german.csv": lambda s: delimited(wide(s, lambda value: str(value).replace(".", ",")), ";"),
    "wide.jsonl": lambda s: json_lines(wide(s)),
    "pipeline.csv": lambda s: delimited(scored(s, "output", objects)),
    "pipeline.jsonl": lambda s: json_lines(scored(s, "result", objects)),
    "mapping.csv": lambda s: delimited(
        scored(s, "probs", lambda pairs: {name: np.float64(score) for name, score in pairs})
    ),
    "tuples.tsv": lambda s: delimited(scored(s, "top", list), "\t"),
    "pairs.csv": lambda s: delimited(
        scored(s, "scores", lambda pairs: "|".join(f"{a}:{b}" for a, b in pairs))
    ),
    "parallel.jsonl": lambda s: json_lines(parallel(s)),
    "parallel.csv": lambda s: delimited(parallel(s, str)),
    "keyed.json": lambda s: json.dumps({key: dict(s.scored(row)) for key, row in s.rows()}),
    "records.json": lambda s: json.dumps(list(scored(s, "scores", dict)), indent=1),
    "wide.xlsx": lambda s: workbook(wide(s)),
    "wide.csv.zip": lambda s: zipped("scores.csv", delimited(wide(s))),
    "long.tsv": lambda s: long_table(s, False, "\t", True),
    "long.csv": lambda s: long_table(s, True, ",", True),
}
OPTIONS = {"long": {"format": "long"}, "ragged": {"column": "1.."}}


def save_layout(folder, role, layout, values, names, key, rng):
    """Write a matrix in a random order, and return its path and options."""
    rows, columns = rng.permutation(N_ROWS), rng.permutation(len(names))
    sheet = Sheet(
        values[np.ix_(rows, columns)],
        [names[column] for column in columns],
        key,
        [KEYS[key](int(row)) for row in rows],
        key_is_last=rng.random() < 0.3,
        has_counter=rng.random() < 0.3 and "json" not in layout and "zip" not in layout,
    )
    content = (VALUES if role == "scores" else SETS)[layout](sheet)
    path = save(folder, f"{role}-{layout}", content)
    return path, OPTIONS.get(layout.partition(".")[0], {})
