"""The `eitflow` command."""
