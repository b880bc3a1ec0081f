"""The editor: actions come in, and a view goes out."""
