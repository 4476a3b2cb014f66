"""The gateway, which accepts frames over HTTP and websockets and delivers their results."""
