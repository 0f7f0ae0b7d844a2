"""From a recording to a verdict. Nothing here knows any system."""
