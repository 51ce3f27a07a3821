"""Silence is a finding: what is wrong with each sync, and how a person hears of it."""
