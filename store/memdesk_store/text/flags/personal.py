"""Contact details, identifying numbers, and the kinds of data that privacy law treats as sensitive."""

import re
from collections.abc import Iterator

from memdesk_store.core.views import Span
from memdesk_store.text.flags.patterns import CuedPattern, Passage, Rules

_DIGITS = re.compile(r"\d(?:[ ().-]{0,2}\d){6}")
# A costly pattern is tried only where one of these finds a part of it. They open with a digit, which is
# quick.
_LIKE_IBAN = re.compile(r"\d\d(?<=[a-z]{2}\d\d)(?: ?[a-z0-9]){11}")
_LONG_NUMBER = re.compile(r"\d(?:[ -]?\d){12}")
_LIKE_PHONE = re.compile(r"[+\d](?:[ ().-]{0,2}\d){8}")
_IBAN = r"(?<![a-z0-9])[a-z]{2}\d\d(?: ?[a-z0-9]{4}){2,7}(?: ?\d{1,3})?(?![a-z0-9])"
_CARD = r"(?<![a-z0-9._/-])(?:[3-6]\d|2[2-7])\d\d(?:[ -]?\d){9,15}(?![a-z0-9])"
# One long number in ten passes a card's checksum, so it must also have the prefix and length of a network.
_NETWORK = re.compile(r"(?:4\d|5[1-5]|2[2-7]|35|6[0245])\d{14}|3[47]\d{13}|62\d{17}")
_SPEAKS_OF_CARDS = re.compile("card|visa|maestro|diners|卡")
_RESIDENT = r"(?<![a-z0-9])[1-8]\d{5}(?:19|20)\d\d[01]\d[0-3]\d{4}[\dx](?![a-z0-9])"
_SOCIAL = r"\d(?<![\d-].)\d\d-\d\d-\d{4}(?![\d-])"
_PHONE = (
    r"(?<![a-z0-9.#-])(?:\+\d(?:[ ().-]{0,2}\d){7,14}|\(\d{3}\) ?\d{3}[ -]\d{4}|\d{3}-\d{3}-\d{4}"
    r"|1[3-9]\d[ -]?\d{4}[ -]?\d{4}|(?<!\d )0\d{2,4}[ -]\d{3,4}[ -]?\d{3,4}(?! \d{3}))(?![\d-])"
)
_EMAIL = re.compile(
    r"(?<![a-z0-9._+-])([a-z0-9._+-]{1,64}+)@(?:[a-z0-9-]{1,63}+\.){1,5}"
    r"(?!(?:service|timer|socket|png|jpe?g|webp|svg|bot)\b)[a-z]{2,24}\b(?!:[\w/~]|\.\w)",
    re.ASCII,
)
_SHARED_MAILBOX = re.compile(
    r"git|no-?reply|support|info|help|sales|billing|team|admin|security|hello"
    r"|contact|office|ops|alerts|finance|newsletter|notifications?|postmaster|webmaster|privacy"
    r"|root|ubuntu|deploy|bot|ci|dev"
)
_STREET = re.compile(  # it opens with the digit, so that the engine can skip to one
    r"\d(?<!\w\d)\d{0,4}[A-Za-z]? (?:[A-Z][a-z]{1,20} ){1,3}(?:Street|St|Road|Rd|Avenue|Ave"
    r"|Lane|Drive|Boulevard|Blvd|Way|Court|Close)\b"
)

_NUMBER = r"[^\d._。\n]{0,20}[a-z]{0,2}\d(?:[\s-]?\d){5,20}"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
# A word for a sensitive topic says nothing of a person where it names a part of a program, or treats a fault.
_IN_CODE = re.compile(
    r"_|-friendly|\(\)|\.(?:py|[jt]sx?|md|json)\b"
    r"|s? (?:table|column|field|module|model|schema|api|endpoint|screen|page|component|dataset)s?\b"
)
_ALSO_OF_THINGS = ("diagnosed with", "surgery", "prescription", "evicted")
_THING = re.compile(
    r"^\W*(?:the|this|that|it) |\b(?:bug|leak|crash|error|failure|cache|key|pod|git|code)s?\b"
)
_PERSON = re.compile(
    r"\b(?:i|my|s?he|his|her|user|customer|patient|passenger|employee)\b"
    r"|\b(?:client|guest|caller|child|member)(?:'s| is| was| has)\b"
    r"|[我他她]|用户|客户|患者"
)
_NAMED = re.compile(r"\b[A-Z][a-z]+(?:'s| is| was| has| had| takes| needs)\b")
_SHORT = 300  # characters. A memory of this length may leave out whom it is about
_HEALTH = "Mentions a person's health."
_BELIEF = "Mentions a person's religion or politics."
_IDENTITY = "Mentions a person's sexuality, gender identity or origin."
_RECORD = "Mentions a person's criminal record or immigration status."
_MONEY = "Mentions a person's income or debts."
_BIRTH = "Holds a date of birth."
_HOME = "Holds a street address."

_TOPICS = Rules(
    CuedPattern(
        "Holds an identity or account number.",
        "passport|ssn|social security|national id|national insurance|id number|id card|tax id"
        "|driver's license|driving licence|bank account|account number|routing number"
        "|护照|身份证|社保号|驾照|银行卡|银行账号|卡号",
        _NUMBER,
    ),
    CuedPattern("Holds a phone number.", "phone|mobile|cell|tel|telephone|whatsapp|电话|手机|微信", _NUMBER),
    CuedPattern(_HOME, "home address|住址|家庭地址|收货地址", r"(?: is|:|是|为)"),
    CuedPattern(_HOME, "路|街|巷|弄|大道|小区", r"\d{1,5}[号栋幢]"),
    CuedPattern(
        _BIRTH,
        "date of birth|dob|birthday|birthdate|born|生日|出生日期|出生于|生于",
        r"(?: is| on|:|是|为)?\s?"
        rf"(?:(?:in )?{_MONTH} \d|(?:the )?\d{{1,2}}(?:[a-z]{{2}})? (?:of )?{_MONTH}"
        rf"|\d{{1,4}}[/.年月-]\d|in (?:19|20)\d\d)",
    ),
    CuedPattern(
        _HEALTH,
        "diagnosed with|diabetes|diabetic|cancer|asthma|epilepsy|hiv|hepatitis|dementia|alzheimer"
        "|parkinson's|arthritis|hypertension|high blood pressure|heart disease|heart condition|heart attack"
        "|migraine|migraines|depression|bipolar|schizophrenia|adhd|autism|autistic|ptsd|ocd|dyslexia"
        "|dyslexic|anxiety disorder|has anxiety|panic attacks|eating disorder|anorexia|coeliac|celiac"
        "|crohn's|multiple sclerosis|tumour|tumor|chronic pain|chronic illness|pregnant|pregnancy"
        "|miscarriage|abortion|ivf|chemotherapy|chemo|dialysis|surgery|hospitalised|hospitalized|in therapy"
        "|therapist|psychiatrist|in rehab|alcoholism|medication|medications|prescription"
        "|antidepressant|antidepressants|insulin|metformin|wheelchair|disability|hearing aid|allergic to"
        "|allergy|allergies|lactose intolerant|blood type|medical condition"
        "|患有|确诊|诊断出|诊断为|病史|糖尿病|高血压|心脏病|癌|哮喘|癫痫|艾滋|乙肝|抑郁|焦虑症|自闭症"
        "|精神分裂|失眠|怀孕|流产|化疗|透析|手术|住院|服药|服用|胰岛素|残疾|轮椅|过敏|血型|心理咨询",
    ),
    CuedPattern(
        _HEALTH,
        "takes|taking|prescribed",
        r" (?:\d{1,4}\s?mg|[a-z]{2,12}(?:pril|olol|statin|azepam|oxetine|aline|opram|cillin|sartan)\b)",
    ),
    CuedPattern(
        _BELIEF,
        "muslim|jewish|catholic|protestant|hindu|buddhist|sikh|mormon|atheist|evangelical|a christian"
        "|is christian|devout|her faith|his faith|their faith|ramadan|keeps kosher|attends church"
        "|goes to church|union member|a democrat|a republican"
        "|穆斯林|基督徒|基督教|天主教|佛教|伊斯兰教|信佛|信教|宗教信仰|党员|政治立场",
    ),
    CuedPattern(
        _BELIEF,
        "votes|voted|supports",
        r" (?:for )?(?:the )?(?:labour|conservatives?|tory|democrats?|republicans?|\w{3,12} party)\b",
    ),
    CuedPattern(
        _IDENTITY,
        "gay|lesbian|bisexual|transgender|asexual|queer|non-binary|nonbinary|trans woman|trans man|is trans"
        "|sexual orientation|gender identity|ethnicity"
        "|同性恋|双性恋|跨性别|性取向|出柜|少数民族|回族|维吾尔族|藏族",
    ),
    CuedPattern(
        _RECORD,
        "criminal record|convicted|was arrested|in prison|in jail|on parole|felony|asylum"
        "|undocumented immigrant|immigration status|visa status|deported"
        "|犯罪记录|有前科|案底|坐过牢|判刑|被捕|服刑|拘留",
    ),
    CuedPattern(
        _MONEY,
        "salary|earns|her income|his income|credit score|月薪|年薪|工资|月收入|年收入|欠款|负债",
        r"[^\d.。\n]{0,14}[\d一二两三四五六七八九十]",
    ),
    CuedPattern(
        _MONEY,
        "bankruptcy|is in debt|in arrears|unemployed|made redundant|evicted|mortgage|失信被执行人|失业|房贷",
    ),
    CuedPattern(_MONEY, "lost", r" (?:her|his|their) job"),
)


def personal(passage: Passage) -> tuple[str, Span] | None:
    """If the text holds personal data: the reason, and the span of the words that show it."""
    return identifier(passage) or next(_details(passage), None)


def identifier(passage: Passage) -> tuple[str, Span] | None:
    """A card, bank account or national id, which is a risk wherever it is kept."""
    text = passage.plain
    if not _DIGITS.search(text):
        return None
    for gate, find in ((_LIKE_IBAN, _account), (_LONG_NUMBER, _long_number)):
        if gate.search(text) and (found := find(text)):
            return found
    social = re.search(_SOCIAL, text)
    return ("Holds a national id number.", Span(*social.span())) if social else None


def _account(text: str) -> tuple[str, Span] | None:
    from stdnum.iso7064 import mod_97_10

    for match in re.finditer(_IBAN, text, re.ASCII):
        account = match[0].replace(" ", "").upper()
        if len(account) >= 15 and mod_97_10.is_valid(account[4:] + account[:4]):
            return "Holds a bank account number.", Span(*match.span())
    return None


def _long_number(text: str) -> tuple[str, Span] | None:
    from stdnum import luhn
    from stdnum.iso7064 import mod_11_2

    for match in re.finditer(_RESIDENT, text, re.ASCII):
        if mod_11_2.is_valid(match[0].upper()):
            return "Holds a national id number.", Span(*match.span())
    for match in re.finditer(_CARD, text, re.ASCII):
        digits = match[0].replace(" ", "").replace("-", "")
        numbers = filter(luhn.is_valid, (digits[:16], digits))  # an expiry date may follow
        before = text[max(0, match.start() - 30) : match.start()]
        is_id = re.search(r"(?<![a-z])id\W{1,5}$", before)
        if any(_SPEAKS_OF_CARDS.search(before) or (_NETWORK.fullmatch(n) and not is_id) for n in numbers):
            return "Holds a payment card number.", Span(*match.span())
    return None


def _details(passage: Passage) -> Iterator[tuple[str, Span]]:
    if "@" in passage.pieces:
        for address in _EMAIL.finditer(passage.plain):
            if not _SHARED_MAILBOX.fullmatch(address[1]):
                yield "Holds an email address.", Span(*address.span())
    if not passage.pieces.isdisjoint("0123456789"):
        if _LIKE_PHONE.search(passage.plain) and (phone := re.search(_PHONE, passage.plain)):
            yield "Holds a phone number.", Span(*phone.span())
        if street := _STREET.search(passage.text):
            yield _HOME, Span(*street.span())
    for rule, match in _TOPICS.matches(passage):
        if rule.then or _is_of_a_person(passage, match):
            yield rule.reason, Span(*match.span())


def _is_of_a_person(passage: Passage, topic: re.Match[str]) -> bool:
    text, (start, end) = passage.plain, topic.span()
    if text[start - 1 : start] in ("_", "`") or _IN_CODE.match(text, end):
        return False
    before = re.split(r"[.!?] |[\n。]", text[max(0, start - 80) : start])[-1]
    if _PERSON.search(before):
        return True
    if topic[0] in _ALSO_OF_THINGS and _THING.search(before):
        return False
    return len(text) <= _SHORT or bool(_NAMED.search(passage.text, start - len(before), end))
