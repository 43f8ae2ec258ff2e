"""What a user asks for: the steps that lead from rows to a result."""
