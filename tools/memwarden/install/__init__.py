"""`install` and `uninstall`: timers, cron and hooks."""
