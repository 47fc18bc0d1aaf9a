"""Take a vendor's figures from a CSV or xlsx table."""
