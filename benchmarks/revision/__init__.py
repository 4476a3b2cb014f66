"""The working tree beside a git revision, timed in alternation on one core."""
