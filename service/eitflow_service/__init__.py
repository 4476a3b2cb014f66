"""The imaging service: gateways, workers, and the brokers that connect them."""
