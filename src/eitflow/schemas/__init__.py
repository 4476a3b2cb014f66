"""Requests, results, recipes and their wire encoding."""
