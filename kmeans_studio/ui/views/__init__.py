"""Views that several modes share."""
