"""Orders become Brevo orders: live at most once, and otherwise muted."""
