"""Source and settings to problem; snapshot to result; result to file."""
