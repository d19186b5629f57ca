"""Reads and writes images, with their pages, bands, bit depth and calibration."""
