"""Stage 1, bytes to text: opening, unpacking and decoding a file."""
