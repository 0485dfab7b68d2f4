"""Whatever a user holds, turned into checked blocks of rows."""
