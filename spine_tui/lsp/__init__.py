"""Language servers: finding one, keeping it confined, and asking it for errors and references."""
