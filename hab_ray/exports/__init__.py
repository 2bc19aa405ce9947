"""Forecasts as files for other programs: JSON, CSV, xlsx, the EFI table and the log."""
