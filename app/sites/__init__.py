"""A place, with a time zone, public holidays and a tariff."""
