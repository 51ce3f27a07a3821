"""Everything Tajo keeps in Postgres: ids and keyed hashes, never personal data or secrets."""
