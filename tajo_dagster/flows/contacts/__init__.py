"""Customers to contacts, for a customer's whole life."""
