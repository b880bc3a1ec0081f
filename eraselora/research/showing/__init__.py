"""Methods side by side on one picture, live in the app or saved for it to open with."""
