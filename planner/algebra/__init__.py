"""Helpers on plans that the binder, the rules and the runtime share."""
