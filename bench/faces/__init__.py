"""From footage to one face's crops: start at pipeline.py. No imports here, so cache keys stay narrow."""
