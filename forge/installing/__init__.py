"""Put forged wheels into an environment, and take them out again, all or nothing."""
