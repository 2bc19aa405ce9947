"""Self-contained HTML pages, in Korean and English: the bulletin and the report."""
