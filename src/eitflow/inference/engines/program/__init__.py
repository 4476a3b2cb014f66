"""The flow's operations on each sample, as a program that one compiled kernel executes."""
