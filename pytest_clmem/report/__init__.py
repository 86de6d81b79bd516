"""What a run leaves behind: reports, comparisons and C reproducers."""
