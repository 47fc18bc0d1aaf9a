"""From a study to its points and jobs."""
