"""Maps from each label's score to the probability that it is relevant."""
