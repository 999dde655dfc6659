"""Read what a damaged database still holds. This is frozen: mend its bugs, and add nothing."""
