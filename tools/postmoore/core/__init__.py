"""What every part shares. Imports no other part."""
