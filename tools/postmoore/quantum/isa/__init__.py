"""What the instruction formats of gate machines and annealers share: words, streams and format files."""
