"""What a person or a schedule can ask of a sync. The CLI and Dagster both call only this."""
