"""LIBSVM's multi-label text, and the Extreme Classification Repository's two formats."""

from __future__ import annotations

import re

import numpy as np

from mlfast._kernels import sparse_text
from mlfast._messages import option
from mlfast.io._errors import MAX_LABELS, BadFile, check_shape, show
from mlfast.io._formats.numbers import are_marks
from mlfast.io._matrix import FileMatrix, listed_matrix
from mlfast.io._options import File
from mlfast.io._text.source import OpenFile

_COMMENTS = re.compile(rb"(?:\s*+#[^\n]*+\n)*+")
_HEADER = re.compile(rb"\s*+([0-9]{1,30})[ \t]+([0-9]{1,30})(?:[ \t]+([0-9]{1,30}))?[ \t]*\n")
_PAIRS = re.compile(rb"(?:[-+0-9., \t]*[ \t])?(?:[0-9]+|qid):[^\s:,;]+(?:[ \t]+[0-9]+:|\s*$|\s+#)")
_ID_LISTS = re.compile(rb"(?:[ \t]*+(?:[0-9]++(?:, *+[0-9]++)*+)?[ \t]*+\n)*+")
_COUNTS = re.compile(rb"(?:^|\n)[^0-9\n]*([0-9]{1,18})[^0-9\n]+([0-9]{1,18})[^0-9\n]*\n\Z")
_LABELLED = re.compile(rb"\n[ \t]*+[0-9]++[\s,]")


def resembles(head: bytes) -> bool:
    """Tell whether text is in one of these formats."""
    body = head[_skip_comments(head) :]
    header = _HEADER.match(body)
    if header and int(header[1]) > 0 and _ID_LISTS.fullmatch(body, header.end()):
        return len(body) > header.end()
    lines = [line[:400] for line in body[header.end() if header else 0 :].split(b"\n", 50)[:50]]
    lines = [line for line in lines if line.strip()]
    if not lines or re.match(rb"\s*[^-+0-9\sq]", lines[0]):
        return False
    return any(_PAIRS.match(line) for line in lines) or (
        b":" in body[:100_000] and all(re.fullmatch(rb"[0-9, ]{400}", line) for line in lines)
    )


def read_libsvm(source: OpenFile, file: File) -> FileMatrix:
    """Read rows of ``label,label feature:value ...``, or of ``label:value ...``."""
    start = _skip_comments(source.head)
    if _HEADER.match(source.head, start):
        return read_xmc(source, file)
    body = b"\n" + source.head[start:]
    pairs = not _LABELLED.search(body) and (file.scores or b":" in body)
    rows = _LabelRows(source, source.head.count(b"\n", 0, start), pairs, MAX_LABELS, "the limit")
    if file.is_truth and rows.values is not None and not are_marks(rows.values):
        raise BadFile(
            "no row has a label before its features, and the pairs have values other than 0 and "
            "1. Write each row's labels first, or each label as label:1."
        )
    n_labels = int(rows.indices.max(initial=-1)) + 1
    counts = _COUNTS.search(source.head[:start][-200:]) if pairs else None
    if (
        counts
        and rows.n_written <= int(counts[1]) <= len(rows.lengths)
        and n_labels <= int(counts[2]) <= MAX_LABELS
    ):
        matrix = rows.matrix(int(counts[1]), int(counts[2]), file)
        return matrix.changed(details=("counts from a comment",))
    matrix = rows.matrix(rows.n_filled, n_labels, file)
    return matrix.changed(lists_labels=True, n_blank_lines=len(rows.lengths) - rows.n_filled)


def read_xmc(source: OpenFile, file: File) -> FileMatrix:
    """Read ``N D L`` above rows of LIBSVM, or ``N L`` above rows of ``label:value ...``."""
    header = _HEADER.match(source.head, _skip_comments(source.head))
    if header is None:
        raise BadFile(
            "it does not start with the counts 'rows features labels' or 'rows labels'. "
            f"Add them, or set {option('format', 'libsvm')}."
        )
    line = source.head.count(b"\n", 0, header.end())
    n_rows, *n_features, n_labels = (int(count) for count in header.groups() if count)
    check_shape(n_rows, n_labels, dense=False, line=line)
    rows = _LabelRows(source, line, not n_features, n_labels, "the header's count")
    if not rows.n_written <= n_rows <= len(rows.lengths):
        raise BadFile(
            f"the header declares {n_rows:,} rows, but {rows.n_filled:,} follow. "
            "Check that the file is whole, or correct the header.",
            line,
        )
    # Features may count from 1.
    if n_features and rows.largest_feature >= n_features[0] + (rows.smallest_feature > 0):
        raise BadFile(
            f"the header declares {n_features[0]:,} features, but feature "
            f"{rows.largest_feature:,} occurs. Correct the header.",
            line,
        )
    return rows.matrix(n_rows, n_labels, file).changed(format="xmc")


def _skip_comments(head: bytes) -> int:
    comments = _COMMENTS.match(head)
    return comments.end() if comments else 0


class _LabelRows:
    """Every line below the header. The format decides how many blank ones at the end count."""

    def __init__(self, source: OpenFile, line: int, pairs: bool, n_labels: int, bound: str) -> None:
        self.n_written = 0  # rows up to the last that is not blank
        self.n_filled = 0  # the same, but a lone space is how an empty row is written
        self.smallest_feature, self.largest_feature = 1, -1
        lengths, indices = [np.empty(0, dtype=np.int32)], [np.empty(0, dtype=np.int32)]
        values = [np.empty(0)]
        n_rows = 0
        for block in source.blocks(line):
            found = sparse_text.split_rows(block, pairs, n_labels)
            if found.fault >= 0:
                cause = _explain(block, found.fault, pairs, n_labels, bound)
                raise BadFile(cause, line + found.n_lines + 1)
            if found.n_written:
                self.n_written = n_rows + found.n_written
            if found.n_filled:
                self.n_filled = n_rows + found.n_filled
            self.smallest_feature = min(self.smallest_feature, found.smallest_feature)
            self.largest_feature = max(self.largest_feature, found.largest_feature)
            lengths.append(found.lengths)
            indices.append(found.indices)
            values.append(found.values)
            line += found.n_lines
            n_rows += len(found.lengths)
        self.lengths = np.concatenate(lengths)
        self.indices = np.concatenate(indices)
        self.values = np.concatenate(values) if pairs else None

    def matrix(self, n_rows: int, n_labels: int, file: File) -> FileMatrix:
        """Return the first `n_rows` rows."""
        indptr = np.zeros(n_rows + 1, dtype=np.int32 if len(self.indices) < 2**31 else np.int64)
        np.cumsum(self.lengths[:n_rows], out=indptr[1:])
        return listed_matrix(self.indices, indptr, n_labels, self.values, file)


def _explain(block: bytes, start: int, pairs: bool, n_labels: int, bound: str) -> str:
    token = block[start : start + 100].partition(b"\n")[0].split(b" ")[0]
    label = re.match(rb"[0-9]+(?=:)" if pairs else rb"[0-9]+(?=[,\s]|$)", token)
    if label and int(label[0]) >= n_labels:
        return f"label id {int(label[0])} is past {bound} of {n_labels:,} labels. Ids count from 0."
    form = "'label:value label:value ...'" if pairs else "'label,label feature:value ...'"
    return f"{show(token)} does not fit a row of the form {form}, with whole ids from 0."
