"""Put the red cube on the white mat."""
