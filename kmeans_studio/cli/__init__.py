"""Arguments and printing, nothing else. Heavy imports wait inside the commands."""
