"""Scans: NIfTI, DICOM and TIFF stacks in, label maps out."""

from kmeans_studio.files.scans.recognise import SUFFIXES, is_scan

__all__ = ["SUFFIXES", "is_scan"]
