"""Many models on many data sets: the table of results, and the tests on their ranks."""
