"""The patterns of java.text.SimpleDateFormat, in English and in UTC. A moment is Int64 milliseconds since 1970."""
