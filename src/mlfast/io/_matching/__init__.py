"""After the stages: fitting the rows and labels of several matrices to each other."""
