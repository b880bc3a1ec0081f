"""The engines that fill a canvas's holes, and their table."""
