"""What the commands do. Nothing here prints, and nothing needs Typer."""
