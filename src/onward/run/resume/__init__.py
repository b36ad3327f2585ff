"""The run's side of the journal: `recording` each step, and `carrying` those of the run that is resumed."""
