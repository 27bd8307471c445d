"""The default model: a weighted average of several estimates, chosen by left-out error."""
