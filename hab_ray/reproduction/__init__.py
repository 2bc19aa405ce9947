"""The experiment of Ahn, Kim & Kim (2023): one station, one week ahead, one test year."""
