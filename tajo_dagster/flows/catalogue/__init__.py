"""Products and their variants become Brevo products, and collections become categories."""
