"""The data types and utilities that every layer shares."""
