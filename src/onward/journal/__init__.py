"""Owed handlers: what a debt is, the rules for leaving and paying one, and the books that keep them."""
