"""Cases with their own controls: pairs and matched sets."""
