"""What tests and benchmarks share: process harness, stub worker, fake GPU and data."""
