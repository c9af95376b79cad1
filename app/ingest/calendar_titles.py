"""Which of a calendar's events close a site. A wrong closure is the worse mistake, so a title must plainly say so."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from datetime import timedelta
from enum import Enum
from functools import lru_cache

from app.ingest.calendar_events import CalendarEvent

SHORTEST_BREAK = timedelta(hours=6)  # less is a lunch break
PLAIN_SHARE = 0.5  # of the titles must be closures for the others to be taken with them
MOST_OF_A_YEAR = timedelta(days=170)  # unknown events that cover more are a timetable or a menu


class TitleMeaning(Enum):
    CLOSED = "says that the site is closed"
    BREAK = "names a break or a holiday"
    ACTIVITY = "names something that happens while the site is open"
    LIMITED = "holds only for some, only perhaps, or not after all"
    UNKNOWN = "does not say that the site is closed"


_HOLIDAY = (
    r"(?:christmas|xmas)(?: eve| day)?|boxing day|easter(?: monday| sunday)?|good friday|thanksgiving(?: day)?"
    r"|new years?(?: eve| day)?|(?:labou?r|memorial|independence|presidents|veterans|canada|anzac|australia) day"
    r"|(?:dr )?(?:martin luther king|mlk)(?: jr)?(?: day)?|juneteenth|(?:columbus|indigenous peoples) day"
)
_FEAST = (
    r"rosh hashanah|yom kippur|passover|eid(?: al \w+)?|diwali|(?:chinese |lunar )?new years?|whitsun|holy week"
    r"|carnival|mardi gras"
)
_MONTH = r"jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|(?:sep|oct|nov|dec)\w{0,6}"
_WHEN = rf"(?:mon|tues|wednes|thurs|fri)day|{_MONTH}|\d+(?:st|nd|rd|th)?|to|and|today|all day|days?|week|observed"
_EVERYBODY = r"all|students|pupils|children|staff|teachers|(?:pre ?k|pk|k) 12"
_GROUP = (
    r"(?:seniors?|juniors?|freshmen|kindergarten|pre ?k(?! 12)|preschool|nursery|reception|elementary|secondary"
    r"|(?:middle|high|lower|upper|sunday|saturday|night) schools?|(?:grades?|years?)(?: (?:k(?! 12)|\d\d?|and))+"
    r"|y\d\d?|\d\d?(?:st|nd|rd|th) grade)"
)

# The patterns below describe a whole part of a title. A word that they do not know may be what it is really about, as
# in `Nurse vacation`, `Vote on school closure` or `No school supplies needed`, so such a part closes nothing.
_SEASON = (
    rf"{_HOLIDAY}|{_FEAST}|{_MONTH}|(?:mid)?(?:autumn|fall|winter|spring|summer|term|semester|year)|mid|early|late"
    r"|end of year|intersession|\w+ day|\d+|and|half|holiday|school|student|district|university|college"
    r"|public|bank|federal|national|state|legal|statutory"
)
_NAMED_BREAK = rf"(?:(?:{_SEASON}) ){{0,5}}(?:break|vacation|recess|holidays?|half term)"
_BREAK = re.compile(
    rf"(?:{_NAMED_BREAK}|{_HOLIDAY})(?: (?:{_WHEN}|continues))*"
    r"|(?:\w+ )?(?:\w*ferien|\w*vakantie|\w*feiertag|\w+ferie)(?: \d+)*"
    r"|(?:vacances|vacaciones|vacanze|ferias|ferie|conge|jour ferie|\w*ferien|\w*vakantie)\b.*"
)
_KNOWN_OCCASION = (
    rf"{_HOLIDAY}|{_FEAST}|{_NAMED_BREAK}|snow|emergency|(?:inclement )?weather|election"
    r"|(?:\w+ ){0,3}(?:conferences|development|workday|in ?service|training)"
)
_OCCASION = rf"{_KNOWN_OCCASION}|(?:\w+ ){{0,3}}day"
_PLACE = (
    r"schools?|campus(?:es)?|district|(?:district|system) ?wide|buildings?|site|college|university|academy"
    r"|cent(?:re|er)|offices|we|all|schule|ecole|escuela|colegio"
)
_WHOLE_SITE = (
    rf"(?:(?:all|the|our|district|school) )?(?:{_PLACE})(?: (?:and )?(?:{_PLACE}))?"
    r"|(?:\w+ ){1,2}(?:primary|public|community|grammar) schools?"
)
_BEFORE = rf"(?:(?:{_OCCASION}|{_WHEN}|winter|summer) ){{0,3}}"
_AFTER = (
    rf"(?: (?:(?:for |to |on )?(?:{_EVERYBODY}|{_KNOWN_OCCASION}|{_WHEN})|for (?:{_OCCASION})|district ?wide)){{0,5}}"
    r"(?: (?:due to|because|in observance|in honou?r)\b.*)?"
)
_IS_CLOSED = r"(?:is |are |will be )?(?:closed|not in session|geschlossen|gesloten|fermee?|cerrad[oa])"
_SITE_CLOSED = re.compile(
    rf"{_BEFORE}(?:no (?:school|students|pupils|student attendance|student day)"
    rf"|(?:{_WHOLE_SITE}) {_IS_CLOSED}(?: (?:for|until|from) (?!.*\d ?[ap]m\b).*)?"
    rf"|(?:all )?schools? (?:is |are )?cancell?ed|(?:{_PLACE}|{_OCCASION}|winter|summer) (?:closure|closing|shutdown)s?"
    rf"|(?:snow|(?:staff )?inset|non (?:student|pupil|school|attendance)|pupil free|student free) days?){_AFTER}"
    rf"|(?!.*\b{_GROUP}\b).* (?:school|academy|college|university) closed for (?:{_KNOWN_OCCASION})"
    r"|.*\b(?:schulfrei|unterrichtsfrei|pas de classe|no hay clases?)\b.*"
)
# These do not say what is closed, so they are about the part before them, which may be the pool or a yoga class.
_SOMETHING_CLOSED = re.compile(
    rf"{_BEFORE}(?:no (?:class|classes|lessons)|(?:all )?classes (?:are )?(?:cancell?ed|not in session)"
    rf"|{_IS_CLOSED}(?: for .*)?|closure|shutdown|fermeture){_AFTER}"
)
_NAMES_THE_SITE = re.compile(rf"{_WHOLE_SITE}|(?:(?:{_OCCASION}|{_WHEN})(?: |$)){{1,4}}")
_OTHERWISE_CLOSED = re.compile(r"\b(?:no|closed|closures?|cancell?ed|geschlossen|gesloten|fermee?|cerrad[oa])\b")
# A part of a title that takes back what the others say.
_TAKES_BACK = re.compile(
    rf"(?:(?:for|am|pm|all) )?{_GROUP}(?: (?:and )?{_GROUP}){{0,2}}(?: students| schools)?(?: only)?"
    r"|(?:\w+ ){1,2}(?<!students )(?<!pupils )only"
    r"|cancell?ed|(?:(?:schools?|classes|campus)(?: is| are| remains?)? )?(?:open|in session|held)"
    r"|(?:regular )?school day|no (?:early|half)\b.*"
)
_NOT_SURELY_THEN = re.compile(
    r"\b(?:if|possible|tentative|proposed|postponed|rescheduled|unused|reminder|upcoming|tomorrow|next|save the date)\b"
)
_IN_RESERVE = re.compile(r"\bmake ?up\b")
_HALF_OF_A_TERM = re.compile(r"half term \d$|^year \d")
_BESIDE_A_BREAK = re.compile(
    r"\b(?:before|after|from|until|last day|first day|end of|start of|back|returns?|resumes?|lunch|coffee|tea|indoor"
    r"|fin|debut|rentree|ende|beginn|vor|nach)\b"
)
_ACTIVITY = re.compile(
    r"@|\b(?:(?:first|last) day|resume|reopen|return|begin|start|end|back to school|open (?:house|day|evening)"
    r"|(?:picture|photo|sports|field|pajama|spirit|dress|earth|book|valentines) (?:day|week)|week [ab12]|[ab] day"
    r"|^day \w$|concert|game|vs|v|at|away|match|meet|tournament|practice|rehearsal|meeting|exam|test|testing|trip|dance"
    r"|prom|fair|graduation|report|progress|marking|quarter|semester|grade|conference|assembly|club|party|night|evening"
    r"|play|show|festival|ceremony|fundraiser|sale|drive|due|deadline|registration|orientation|tryout|homecoming|camp"
    r"|delayed|dress up|halloween|spirit|varsity|\w+ball|soccer|hockey|lacrosse|pta|pto|board|menu"
    r"|lunch|breakfast|parade|awareness)s?\b"
)
_NAMES_CLOSURES = re.compile(r"holiday|closure|closing|closed|vacation|break|ferien|feiertag|vakantie|vacances")


def _plain(text: str) -> str:
    letters = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return " ".join(re.findall(r"\w+|@", re.sub("['’]", "", letters.casefold())))


def mentions(title: str, phrases: Iterable[str]) -> bool:
    """Whether the title has a phrase as whole words, so that "break" is not found in "Pancake breakfast"."""
    return any(f" {_plain(phrase)} " in f" {_plain(title)} " for phrase in phrases)


def _parts(title: str) -> list[str]:
    return [plain for part in re.split(r"[()\[\]:;,/|–—!*]|\s-|-\s", title) if (plain := _plain(part))]


def is_taken_back(title: str) -> bool:
    """Whether the title says that it holds only for some, only perhaps, on another day, or not after all."""
    parts = _parts(title)
    if "?" in title or any(map(_TAKES_BACK.fullmatch, parts)):
        return True
    if _plain(title).startswith("snow day") and any(map(_IN_RESERVE.search, parts)):
        return True
    # In `No school (make-up day if needed)` and `Break (back next Monday)`, the doubt is about something else.
    claims = [part for part in parts if not (_BESIDE_A_BREAK.search(part) or _IN_RESERVE.search(part))]
    return any(map(_NOT_SURELY_THEN.search, claims))


@lru_cache(maxsize=4096)
def meaning_of(title: str) -> TitleMeaning:
    """Each part of a title is read by itself, so that `Vacation (classes resume Feb 22)` is a vacation."""
    if is_taken_back(title):
        return TitleMeaning.LIMITED
    parts = _parts(title)
    for at, part in enumerate(parts):
        is_about_the_site = not at or _NAMES_THE_SITE.fullmatch(parts[at - 1])
        if _SITE_CLOSED.fullmatch(part) or (is_about_the_site and _SOMETHING_CLOSED.fullmatch(part)):
            return TitleMeaning.CLOSED
    for at, part in enumerate(parts):
        if _BREAK.fullmatch(part) and not _HALF_OF_A_TERM.search(part):
            remarks = [other for other in parts[at + 1 :] if not _BESIDE_A_BREAK.search(other)]
            if not any(_ACTIVITY.search(other) for other in (*parts[:at], *remarks)):
                return TitleMeaning.BREAK
    if any(map(_ACTIVITY.search, parts)):
        return TitleMeaning.ACTIVITY
    return TitleMeaning.LIMITED if any(map(_OTHERWISE_CLOSED.search, parts)) else TitleMeaning.UNKNOWN


def plainly_closes(event: CalendarEvent) -> bool:
    meaning = meaning_of(event.title)
    return meaning is TitleMeaning.CLOSED or (meaning is TitleMeaning.BREAK and event.length >= SHORTEST_BREAK)


def lists_only_closures(events: Collection[CalendarEvent], name: str) -> bool:
    """Whether the calendar is a list of closures, in which a title that says nothing, like `Whitsun`, is one too."""
    unknown = [event for event in events if not plainly_closes(event)]
    if any(meaning_of(one.title) is not TitleMeaning.UNKNOWN or one.length < SHORTEST_BREAK for one in unknown):
        return False
    plain = {event.title for event in events} - {event.title for event in unknown}
    if _NAMES_CLOSURES.search(_plain(name)) or not unknown:
        return True
    if plain:
        return len(plain) >= PLAIN_SHARE * len({event.title for event in events})
    # No word of it is known, as in another language.
    span = max(event.end for event in unknown) - min(event.start for event in unknown)
    covered = sum((event.length for event in unknown), timedelta())
    are_days = all(event.all_day for event in unknown)
    return are_days and covered <= MOST_OF_A_YEAR * max(span / timedelta(days=365), 0.5)
