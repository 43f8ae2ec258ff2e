"""The pages of results about counts, and the parts that they share."""
