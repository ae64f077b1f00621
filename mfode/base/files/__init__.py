"""Safe output of files: atomic writes, locks, ownership and checkpoints."""
