"""When a site is closed or scheduled: calendars, opening hours, and days marked by hand."""
