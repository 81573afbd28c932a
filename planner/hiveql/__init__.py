"""HiveQL text: scripts, variables, tokens and syntax trees."""
