"""The `dagengine` command. These modules parse arguments, call the session and format its reply."""
