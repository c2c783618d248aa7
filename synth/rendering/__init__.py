"""From a planned scene to pixels and labels. Nothing here makes a random choice."""
