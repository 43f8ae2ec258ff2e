"""The demo, and the simulated payments that it runs on."""
