"""What Tajo keeps and runs on this machine: settings, its home, Postgres and child processes."""
