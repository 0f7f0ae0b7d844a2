"""The network, and the ways to train one. Nothing here knows any system."""
