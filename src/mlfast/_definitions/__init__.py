"""The metrics that exist, the options that they take, and the text that documents both."""
