"""An external program: its files, how a run fills them in, and how it is started and ended."""
