"""What sampling costs on one table: `study` and `sweep`."""
