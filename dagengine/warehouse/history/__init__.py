"""The statements that every interface has run. A session notes each one, and stores them in batches later."""
