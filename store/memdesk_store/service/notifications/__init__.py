"""Telling people that there is work: the channels, what is due to each, and its delivery."""
