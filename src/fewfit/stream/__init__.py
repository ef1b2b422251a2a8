"""Streams: rows that come one after another, each to be labelled or let go. docs/streams.md has the method."""
