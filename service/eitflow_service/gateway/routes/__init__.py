"""The HTTP and websocket routes, with one router per resource."""
