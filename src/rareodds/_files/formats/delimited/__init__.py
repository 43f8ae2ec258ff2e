"""What must be known of a text table before Arrow parses it: its encoding, dialect and faults."""
