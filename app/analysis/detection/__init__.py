"""From readings and their forecasts of record to incidents. Start at `detector.judge_day`."""
