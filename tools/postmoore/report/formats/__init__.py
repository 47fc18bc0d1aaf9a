"""The report and the records in each file format."""
