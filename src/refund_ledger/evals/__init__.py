"""Measures how an agent behaves before it meets customers."""
