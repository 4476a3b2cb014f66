"""Tables of numbers, in text files and spreadsheets."""
