"""From scores to moderation: the bank, the queue, the report and its decisions."""
