"""The ledger's part in a run: writing debts ahead, paying them at a flush, and striking them off."""
