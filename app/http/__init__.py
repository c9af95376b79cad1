"""What all routes share: errors, lists, time spans, limits and conditional requests."""
