"""What else explains use: closed days, schedules, occupancy, temperature and sensors."""
