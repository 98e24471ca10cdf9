"""Saved models: arrays and JSON in a zip file, which runs no code when it is opened."""

from rarefit._storage.models import load, save

__all__ = ["load", "save"]
