"""Label hierarchies, and data sets whose blocks are closed upwards in one."""
