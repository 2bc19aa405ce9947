"""The experiment of Ahn, Kim & Kim (2023): one station, one week ahead, one test year."""

TABLES = ("results", "best_parameters", "correlation", "forecasts")
TEXT_FILES = (*(f"{name}.csv" for name in TABLES), "notes.txt")
