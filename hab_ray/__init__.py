"""Forecasts of harmful cyanobacteria, one to four weeks ahead."""
