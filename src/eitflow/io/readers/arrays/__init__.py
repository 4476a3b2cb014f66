"""The formats that store named arrays: MATLAB and NumPy."""
