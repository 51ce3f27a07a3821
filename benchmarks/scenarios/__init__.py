"""Each scenario starts from an empty installation, and adds its figures to a report."""
