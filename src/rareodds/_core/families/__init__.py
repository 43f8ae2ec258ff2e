"""The kinds of outcome. A `Family` holds what differs between them: link, loss and curve."""
