# trace, profile and replay.
