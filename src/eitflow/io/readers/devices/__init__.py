"""The formats that EIT devices and their software write."""
