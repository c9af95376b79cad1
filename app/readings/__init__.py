"""Storing readings, and reading them back beside their band."""
