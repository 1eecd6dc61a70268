"""One module for each part of the comparison, each with a `run`."""
