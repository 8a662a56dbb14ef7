"""Fitting the linear paths."""
