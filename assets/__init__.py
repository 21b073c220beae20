"""Shipped worlds and icons."""
