"""The entry point of ``python -m mfode``."""

from mfode.cli.app import main

if __name__ == "__main__":
    main()
