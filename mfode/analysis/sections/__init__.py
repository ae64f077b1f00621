"""The sections of an analysis. `registry` lists those of each kind of process."""
