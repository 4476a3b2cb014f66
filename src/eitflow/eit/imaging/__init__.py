"""What every EIT model kind shares to turn posterior samples into images."""
