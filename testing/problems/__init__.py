"""Reference solutions and test cases for the inverse problems other than EIT."""
