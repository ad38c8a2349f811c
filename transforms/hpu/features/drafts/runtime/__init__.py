"""What forge adds for drafts."""
