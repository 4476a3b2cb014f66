"""`eitflow.analyze` on uploaded recordings, each in a child process of its own."""
