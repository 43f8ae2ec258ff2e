"""``python -m rareodds``."""

from rareodds.cli import main

if __name__ == "__main__":
    main()
