"""The functions that users call from Python, and what they return."""
