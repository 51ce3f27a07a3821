"""Tajo in Dagster: thin assets, jobs, schedules and sensors over `operations`."""
