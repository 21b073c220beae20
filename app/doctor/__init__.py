"""Finding out what works on this computer, and how to fix what does not."""
