"""What a clustered table says: how many segments, and what they mean."""
