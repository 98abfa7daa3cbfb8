"""What a column's name says about it. Names are matched as plain lower-case words."""

import re
from unicodedata import normalize

_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[^\x00-\x7f])(?=[A-Z]{2}|Id)|[\W_]+")
_ACCENT = re.compile(r"(?<=[a-z])[\u0300-\u036f]")
_NUMBER_SIGN = re.compile(r"#$|\b[Nn][°º]")
_QUALIFIER = re.compile(r"(?<=\w) (of|on|in|to|at|per|from|by|for|with) .+")
_THING = (
    r"(cust|customer|user|client|cliente|kunde|kunden|kd|order|product|item|artikel|article|store"
    r"|member|patient|row|emp|employee|personal|student|account|acct|konto|invoice|rechnungs?"
    r"|case|resp|respondent|subject|participant|policy|card)"
)
_DEAL = r"(contract|loan|ticket|transaction)"

CLUSTER = re.compile(r"cluster( name| id| label)?( \d+)?")
IDENTIFIER = re.compile(
    r"(.* )?(id|identifier|uuid|guid|key|index|idx|no|nr|number|zip|zipcode|postcode|pincode|plz"
    r"|postleitzahl|phone|telephone|telefon|telefono|sku|ean|upc|gtin|barcode|isbn|ssn|mrn|cpf|cnpj"
    r"|fips)( \d+)?|id .*|unnamed 0|row|rownames|serial|seqn|(zip|postal|post) code"
    rf"|(code|codigo) postal|({_THING}|{_DEAL}) ?(id|no|nr|num|ref|reference)"
    rf"|(no|numero|code|codigo|codice)( de| du)? {_THING}|.*(nummer|编号|序号|番号|번호|코드)"
)
OFTEN_IDENTIFIER = re.compile(rf"{_THING}|mobile|tel|fax|ref|reference|codigo|codice|cp|cep")
"""It takes the values to tell: `Mobile` may be a phone number, or what was spent on one."""
CATEGORY = re.compile(
    r"(.* )?(code|type|class|category|group|region|channel|segment|status|gender|sex|label|target"
    r"|species|state|country|district|zone|branch|department|store|cultivar|variety|origin)"
)
AMOUNT = re.compile(
    r"\b(n|num|number of|no of|count|total|qty|quantity|amount|score|rating|children|kids?|kidhome"
    r"|teenhome|rooms|bedrooms|bathrooms|visits|orders|age|years|days|price|income|sales|q\d+"
    r"|spend|spent|spending|revenue|profit|salary|wage|cost|balance|value|anzahl|umsatz|betrag)\b"
)
PLURAL = re.compile(r".*[a-z][^\Wsuia]s")
SURVEY_RECORD = re.compile(
    r"progress|duration in seconds|finished|status|response id|ip ?address|recorded date"
    r"|location (latitude|longitude|accuracy)|distribution channel|user language"
    r"|q (recaptcha|relevant id).*|(respondent|collector) id"
)
"""What survey tools note about each response. Only several together give such a file away."""
YES_NO = {
    **dict.fromkeys(("yes", "y", "true", "t", "ja", "oui", "si", "sí", "sì", "sim"), 1.0),
    **dict.fromkeys(("no", "n", "false", "f", "nein", "nee", "non", "não"), 0.0),
}

_YEAR = r"(year|yr|jahr|geburtsjahr|baujahr|ano|annee|anno|jaar)"
_YEARS, _SERIAL_DAYS = (1800, 2100), (10_000, 55_000)
_DIGITS = ((190001, 210012), (19000101, 21001231))
_UNIX = ((5e8, 4e9), (5e11, 4e12))
_DATES = (
    (rf"(.* )?{_YEAR}( .*)?", (_YEARS,)),
    ("month|monat|mes|mois|quarter|weekday|day of week", ((0, 12),)),
    # Any other "time" is a duration, and "steps a day" are no date.
    (r"(.* )?time", _UNIX),
    (r"(.* )?(month|day|period)|buchungstag", _DIGITS),
    (
        r"(.* )?(date|datum|fecha|timestamp|datetime|at|on|since|dt|created|updated|modified|joined"
        r"|registered|signup|hired|born|dob|birthday|start|end)|(date|dt) .*|month|day|period",
        (_YEARS, _SERIAL_DAYS, *_DIGITS, *_UNIX),
    ),
)


def words_of(name: str) -> str:
    """`CustomerID`, `customer_id` and `Customer ID` are all "customer id"."""
    spaced = _WORD_BREAK.sub(" ", _NUMBER_SIGN.sub(" no ", name)).lower()
    return " ".join(normalize("NFC", _ACCENT.sub("", normalize("NFD", spaced))).split())


def subject(words: str) -> str:
    """`Distance to store` is a distance, not a store. A `number of` anything stays one."""
    return words if re.search(r"\b(number|no|nr) of ", words) else _QUALIFIER.sub("", words)


def names_date(words: str, low: float, high: float) -> bool:
    """Whether numbers within these bounds are years, serial days, 20240131s or Unix times."""
    if AMOUNT.search(words) or " per " in words:
        return False
    return any(
        start <= low and high <= end
        for pattern, ranges in _DATES
        if re.fullmatch(pattern, words)
        for start, end in ranges
    )
