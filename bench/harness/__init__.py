"""What the comparisons share: processes, load, prepared projects and results."""
