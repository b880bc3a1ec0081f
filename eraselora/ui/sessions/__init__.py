"""One browser tab's work: its history, marks and pictures, and their files on disk."""
