"""Which events of a calendar close the site. The titles are invented, in the ways that schools write them."""

from datetime import UTC, datetime
from pathlib import Path

import pytest

from app.connectors.calendars.reading import Selection, calendar_plan
from tests.support.calendars import calendar

NOW = datetime(2026, 9, 1, tzinfo=UTC)
GAME = "SUMMARY:Volleyball @ Elmwood | DTSTART:20261027T200000Z | DTEND:20261028T035900Z"


def taken(content, **selection):
    return {event.title for event in calendar_plan(content, Selection(**selection), "America/New_York", NOW).events}


def days(*titles):
    return [f"SUMMARY:{title} | DTSTART:202611{day:02}" for day, title in enumerate(titles, 2)]


@pytest.mark.parametrize("path", sorted((Path(__file__).parent / "samples").iterdir()), ids=lambda path: path.stem)
def test_only_the_break_closes(path):
    assert taken(path.read_bytes()) == {"Autumn break"}


CLOSE = """February Vacation (classes resume Feb 22)|NO SCHOOL - Teacher Workday|Winter Recess|Spring Break 2027
Schools and Offices Closed|Labor Day - Schools Closed|Thanksgiving Holiday|Half-term|INSET Day|Snow day|Herbstferien
Conferences (no school for students)|Election Day: closed|School closed for repairs|Vacances de la Toussaint
Good Friday|Martin Luther King\\, Jr. Day - No Classes|Summer holidays|Winter Break - school resumes January 4
Emergency closure|Bank Holiday|District Closed|Presidents' Day|No School/Professional Development|Autumn half term
School closed to pupils|Systemwide Closure|No School for K-12|Winter Break Dec 22 - Jan 2|Bank Holiday Monday
Classes cancelled|No School for Parent Conferences|No School (students only)|Spring Break - Offices Open
NO SCHOOL Labor Day|Diwali - No Classes|Good Friday - closed|École fermée|Oakwood Academy closed for half term
Late spring bank holiday|No school (make-up day if needed)|Winter Break (classes resume next Monday)|Snow Day #2"""
STAY_OPEN = """Spirit Week|End of marking period|Holiday concert|Last day before winter break|Classes resume after break
Pancake breakfast|Pool closed|Library - closed|Registration closed|Road closure on Elm St|Board closed session
No school for seniors|No school lunch|Snow day make-up|Return from Spring Break|Winter break ends|Wacky Wednesday
Thanksgiving lunch|Veterans Day assembly|Vacation Bible School|Spring Break: basketball camp|Closing ceremony
Report cards (before the holidays)|Break the Rules Day|Christmas fair|Closed campus
School resumes - Winter Break over|Snow Day (if needed)|No School - Kindergarten Only|Pre-K No School
No School (Grades 9-12)|Veterans Day - School in Session|Columbus Day (Schools Open)|Autumn Half Term 2
School breaks up for half term|Songs for the Holidays|No classes after 4pm|CANCELLED: No School
Early Dismissal (Seniors only)|Dining halls closed for Spring Break
Yoga - no class|Finals - no classes|Gym - closed for repairs|Fitness Center Closed|Middle school closed|Piscine fermée
6th Grade - No School|No school nurse today|No School Uniform Day|Vote on school closure|Snow Day Dance|Nurse vacation
Extra recess|Happy Holidays|No school tomorrow|Upcoming: Spring Break|Spring Break (tentative)|School closed?
School closed from 1pm|Reminder: early release tomorrow|No early release today|Emergency closure make-up day
No School Bag Day|Forest school closed|Juniors and Seniors: No School"""


@pytest.mark.parametrize("title", CLOSE.replace("\n", "|").split("|"))
def test_in_a_mixed_calendar_what_plainly_says_closed_is_taken(title):
    assert taken(calendar(GAME, *days(title))) == {title.replace("\\", "")}


@pytest.mark.parametrize("title", STAY_OPEN.replace("\n", "|").split("|"))
def test_and_nothing_else(title):
    assert taken(calendar(GAME, *days(title, "Autumn break"))) == {"Autumn break"}


def test_a_lunch_break_is_too_short():
    assert not taken(calendar(GAME, "SUMMARY:Morning break | DTSTART:20261102T100000 | DURATION:PT20M"))


@pytest.mark.parametrize("titles", [("Autumn break", "Winter break", "Founders Day"), ("Syysloma", "Joululoma")])
def test_a_calendar_of_nothing_but_closures_is_taken_whole(titles):
    assert taken(calendar(*days(*titles))) == set(titles)


def test_a_list_of_closures_does_not_close_the_site_for_its_pool():
    content = calendar(*days("Autumn break", "Winter break", "Pool closed"))
    assert taken(content.replace(b"VERSION:2.0", b"X-WR-CALNAME:Closures")) == {"Autumn break", "Winter break"}


def test_its_name_may_say_that_it_is_one():
    content = calendar(*days("Autumn break", "Founders Day", "Whitsun"))
    assert taken(content) == {"Autumn break"}
    assert len(taken(content.replace(b"VERSION:2.0", b"X-WR-CALNAME:School holidays"))) == 3


def test_unknown_events_on_most_days_are_a_timetable():
    assert not taken(calendar("SUMMARY:Zorb | DTSTART:20260901 | RRULE:FREQ=WEEKLY;BYDAY=MO,TU,WE,TH,FR;COUNT=180"))


def test_taking_or_leaving_one_title_changes_no_other():
    content = calendar(GAME, *days("Autumn break", "Winter break", "Founders Day"))
    assert taken(content, take=["Founders Day"], leave=["Winter break"]) == {"Autumn break", "Founders Day"}
