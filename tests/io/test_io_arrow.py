import numpy as np
import pytest
from io_tools import cells, save

import mlfast
from mlfast.io import align, read_labels, read_scores

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")
pd = pytest.importorskip("pandas")

TRUTH = np.array([[1, 0], [0, 0], [1, 1]])
SCORES = np.float32([[0.1, 0.2], [0.3, 0.4], [0.5, 0.6]])
N = 24


@pytest.mark.parametrize("method", ["to_parquet", "to_feather"])
def test_arrow_tables(tmp_path, method):
    path = tmp_path / "table"

    def write(**columns):
        getattr(pd.DataFrame(columns), method)(path)
        return path

    scores = read_scores(write(id=[7, 8, 9], text=["a b"] * 3, a=SCORES[:, 0], b=SCORES[:, 1]))
    assert (scores.row_ids, scores.label_names) == (["7", "8", "9"], ("a", "b"))
    assert (scores.values.dtype, cells(scores)) == (np.float32, SCORES.tolist())
    assert cells(read_scores(write(scores=list(SCORES)))) == SCORES.tolist()
    assert cells(read_labels(write(tags=[["a"], [], ["b", "a"]]))) == TRUTH.tolist()
    truth = read_labels(write(a=[True, None], b=[False, True]))
    np.testing.assert_array_equal(truth.values, [[1, 0], [np.nan, 1]])
    with pytest.raises(ValueError, match="not a readable"):
        read_labels(save(tmp_path, "cut", path.read_bytes()[:-20]))


def frame():
    values = np.random.default_rng(0).integers(2, size=(N, 2))
    return pd.DataFrame({"a": values[:, 0], "b": values[:, 1]})


INDEXES = {
    "range from 0": pd.RangeIndex(N, name="id"),
    "range": pd.RangeIndex(100, 100 + 2 * N, 2, name="patient"),
    "unnamed range": pd.RangeIndex(100, 100 + N),
    "text": pd.Index([f"note {row}" for row in range(N)], name="title"),
    "fractions": pd.Index(np.arange(N) / 8, name="time"),
    "dates": pd.date_range("2020-01-01", periods=N, name="day"),
    "a 0/1 level": pd.MultiIndex.from_arrays([np.arange(N) % 2, range(N)], names=["fold", "case"]),
    "two levels": pd.MultiIndex.from_product([range(N // 2), [0, 1]], names=["case", "side"]),
    "unnamed levels": pd.MultiIndex.from_product([range(N // 2), [0, 1]]),
}


@pytest.mark.parametrize("method", ["to_parquet", "to_feather"])
@pytest.mark.parametrize("index", INDEXES)
def test_the_index_of_pandas_is_the_key(tmp_path, index, method):
    truth = frame().set_axis(INDEXES[index])
    getattr(truth, method)(tmp_path / "t")
    for scores in (truth.sample(frac=1, random_state=0), truth[::-1]):
        getattr(0.8 * scores + 0.1, method)(tmp_path / "s")
        pair = align(read_labels(tmp_path / "t"), read_scores(tmp_path / "s"))
        assert pair[0].label_names == pair[1].label_names == ("a", "b")
        assert mlfast.roc_auc(*pair, average="macro") == 1


def test_an_index_that_is_no_key(tmp_path):
    path = tmp_path / "t.parquet"
    frame().to_parquet(path)
    assert read_labels(path).row_ids is None
    assert read_labels(path, id_column="__index_level_0__").row_ids[:2] == ["0", "1"]
    frame().set_index("b").to_parquet(path)
    assert (read_labels(path).label_names, read_labels(path).row_ids) == (("a",), None)
    assert cells(read_labels(path, labels="a,b")) == frame().to_numpy().tolist()
    frame().assign(id=range(50, 50 + N))[::-1].to_parquet(path)
    assert read_labels(path).row_ids[-1] == "50"
    pq.write_table(pa.Table.from_pandas(frame().rename_axis("id"))[2:], path)
    assert read_labels(path).row_ids is None


@pytest.mark.parametrize(
    ("name", "kind", "rows", "are_scores"),
    [
        ("x", pa.list_(pa.int8(), 3), [[3, 9, 4], [7, 2, 5]], True),
        ("x", pa.list_(pa.int64()), [[3, 9, 3], [7, 2, 5]], True),
        ("x", pa.list_(pa.int64()), [[3, 9, -4], [7, 2, 5]], True),
        ("votes", pa.list_(pa.int64()), [[3, 9, 4], [7, 2, 5]], True),
        ("x", pa.list_(pa.int64()), [[3, 9, 4], [7, 2, 5]], False),
        ("top_labels", pa.list_(pa.int8(), 3), [[3, 9, 4], [7, 2, 5]], False),
    ],
)
def test_lists_of_integers(tmp_path, name, kind, rows, are_scores):
    path = tmp_path / "s.parquet"
    pq.write_table(pa.table({name: pa.array(rows, kind)}), path)
    assert read_scores(path).shape == (2, 3 if are_scores else 10)
    assert cells(read_scores(path, labels=3)) == rows


def test_tensors_and_dictionaries(tmp_path):
    path = tmp_path / "s.parquet"
    pq.write_table(pa.table({"x": pa.FixedShapeTensorArray.from_numpy_ndarray(SCORES)}), path)
    assert (cells(read_scores(path)), read_scores(path).values.dtype) == (SCORES.tolist(), "f4")
    pd.DataFrame({"a": pd.Categorical([1, None, 0]), "b": TRUTH[:, 1]}).to_feather(path)
    np.testing.assert_array_equal(read_labels(path).values, [[1, 0], [np.nan, 0], [0, 1]])


@pytest.mark.parametrize("opener", [pa.ipc.new_file, pa.ipc.new_stream])
def test_a_huge_feather_table_is_refused(tmp_path, opener):
    table = pa.table({"a": pa.nulls(10**9)})
    table = pa.table([table["a"]] * 1000, names=[f"label{at}" for at in range(1000)])
    with opener(str(tmp_path / "t.arrow"), table.schema) as writer:
        writer.write(table)
    with pytest.raises(ValueError, match=r"limit.*20,000,000,000"):
        read_labels(tmp_path / "t.arrow")


def test_the_items_of_lists_count_towards_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr("mlfast.io._errors.MAX_CELLS", 5)
    pd.DataFrame({"x": list(SCORES)}).to_parquet(tmp_path / "s.parquet")
    with pytest.raises(ValueError, match="3 x 2 cells"):
        read_scores(tmp_path / "s.parquet")


def write_shards(folder, pattern, table=None, count=12):
    table = frame() if table is None else table
    for number, rows in enumerate(np.array_split(range(N), count)):
        path = folder / pattern.format(number)
        path.parent.mkdir(parents=True, exist_ok=True)
        shard = table.iloc[rows].reset_index(drop=True)
        shard.to_feather(path) if path.suffix == ".arrow" else shard.to_parquet(path)


@pytest.mark.parametrize(
    "pattern",
    [
        "part-{:05}-6f1c2b7e-aa01-4c1d-9f3b-0d5e7c8a9b10-c000.snappy.parquet",
        "data/test-{:05}-of-00012.parquet",
        "data-{:05}-of-00012.arrow",
        "data_{}.parquet",
        "{:06}_0",
    ],
)
def test_shards_are_read_in_natural_order(tmp_path, pattern):
    write_shards(tmp_path, pattern)
    for name in ("_SUCCESS", ".part.crc", "README.md", "LICENSE", "cache-9f3b.arrow"):
        save(tmp_path, name, "other")
    truth = read_labels(tmp_path)
    assert (cells(truth), truth.row_ids) == (frame().to_numpy().tolist(), None)


@pytest.mark.parametrize("writer", ["pandas", "polars", "dask", "dask, not partitioned"])
def test_folders_that_libraries_write(tmp_path, writer):
    table = frame().assign(id=[f"r{row}" for row in range(N)], fold=np.arange(N) % 2)
    if writer == "pandas":
        table.to_parquet(tmp_path / "t", partition_cols=["fold"])
    elif writer == "polars":
        pl = pytest.importorskip("polars")
        pl.from_pandas(table).write_parquet(tmp_path / "t", partition_by="fold")
    else:
        parts = pytest.importorskip("dask.dataframe").from_pandas(table, npartitions=12)
        if writer == "dask":
            parts.to_parquet(tmp_path / "t", partition_on="fold")
        else:
            parts[["a", "b"]].to_parquet(tmp_path / "t", write_metadata_file=True)
            assert cells(read_labels(tmp_path / "t")) == frame().to_numpy().tolist()
            return
    truth = read_labels(tmp_path / "t", labels="a,b,fold")
    assert cells(truth) == table.set_index("id").loc[truth.row_ids].to_numpy().tolist()
    assert read_labels(tmp_path / "t").label_names == ("a", "b")


def test_partitions_without_a_key_draw_a_warning(tmp_path):
    frame().assign(fold=np.arange(N) % 2).to_parquet(tmp_path, partition_cols=["fold"])
    with pytest.warns(UserWarning, match="groups its rows by 'fold'"):
        assert read_labels(tmp_path).shape == (N, 2)


def test_an_index_may_be_a_range_in_some_shards(tmp_path):
    table = frame().rename_axis("case")
    table[:3].to_parquet(tmp_path / "0.parquet")
    table.iloc[[4, 3, 7]].to_parquet(tmp_path / "1.parquet")
    assert read_labels(tmp_path).row_ids == list("012437")


def test_shards_may_differ_in_their_types(tmp_path):
    pq.write_table(pa.table({"a": pa.array([1], pa.int8())}), tmp_path / "0.parquet")
    pq.write_table(pa.table({"a": pa.array([], pa.string())}), tmp_path / "1.parquet")
    pq.write_table(pa.table({"a": [0.5]}), tmp_path / "2.parquet")
    assert cells(read_labels(tmp_path)) == [[1], [0.5]]


@pytest.mark.parametrize(
    ("patterns", "message"),
    [
        ([], "no Parquet"),
        (["train-{}-of-2.parquet", "test-{}-of-2.parquet"], "several tables or splits"),
        (["train/{}.parquet", "test/{}.parquet"], "several tables or splits"),
        (["test-{}-of-3.parquet"], "3 shards, but it holds 2"),
        (["{}.parquet", "_delta_log/{}.parquet"], "Delta table"),
    ],
)
def test_folders_that_are_not_one_table(tmp_path, patterns, message):
    for pattern in patterns:
        write_shards(tmp_path, pattern, count=2)
    with pytest.raises(ValueError, match=message):
        read_labels(tmp_path)


def test_a_bad_shard_is_named(tmp_path):
    write_shards(tmp_path, "part.{}.parquet", count=2)
    frame()[["a"]].to_parquet(tmp_path / "part.2.parquet")
    with pytest.raises(ValueError, match=r"'part.2.parquet' has the column 'b'"):
        read_labels(tmp_path)
    save(tmp_path, "part.2.parquet", b"PAR1")
    with pytest.raises(ValueError, match=r"not a readable 'part.2.parquet'"):
        read_labels(tmp_path)
