"""The ensemble as plain arrays: its input, its layout and its file."""
