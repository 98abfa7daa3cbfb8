"""The application and its window: everything around the modes."""
