"""Telling people and programs that a jammer has come, or that a receiver has failed."""
