"""The worker, which claims jobs from the broker and runs inference on them."""
