"""From a study file to points, jobs and a finished run folder."""
