"""Stage 2, text to columns: a reader for each format, and what they share.

`recognition` picks the reader. That of a table returns a `FileTable`, whose columns have no roles
yet. The other formats say where their labels are, so their readers return a `FileMatrix`.
"""
