"""What runs beside a command: the project's services, and the proxy of a closed network."""
