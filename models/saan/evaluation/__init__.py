"""Figures, baselines and plots for a model on labelled posts."""
