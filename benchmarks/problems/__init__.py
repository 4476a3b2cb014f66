"""The accuracy of the inverse problems' models against their exact posteriors."""
