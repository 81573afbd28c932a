"""Settings that decide what a query means."""

from planner.settings.registry import Setting

TIME_ZONE = Setting("hive.local.time.zone", "LOCAL", "The session's time zone. LOCAL is the machine's.")
