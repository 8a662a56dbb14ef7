"""Repost groups, reasons for review, their order and the budget."""
