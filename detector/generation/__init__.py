"""Cheats and honest variety, generated from real sessions for fitting, training and evaluation."""
