"""What the tests of the readers share."""

from scipy import sparse


def cells(matrix):
    values = matrix.values
    return (values.toarray() if sparse.issparse(values) else values).tolist()


def save(folder, name, content):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path
