"""What Tajo is compared with. None keeps a ledger or reads anything back."""
