"""The Segment mode: slices, their labels, the gallery, the histogram and two panels."""
