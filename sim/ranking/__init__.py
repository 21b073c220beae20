"""Scoring policies against one another, and a world's scores against those of another."""
