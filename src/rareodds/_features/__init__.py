"""Tables of any library, their schema, and their encoding as a matrix."""
