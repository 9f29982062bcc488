"""What a draft policy would have decided. Nothing here writes."""
