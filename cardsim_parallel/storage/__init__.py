"""The results folder: its lock and list of files, the checkpoint, the score, and migrations."""
