"""From an hls4ml project to a classifier for the card."""
