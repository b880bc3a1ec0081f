"""The tabs about the paper: methods side by side, and the miniature learning."""
