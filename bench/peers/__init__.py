"""The same work, written by hand with other tools. Each runs as a process of its own."""
