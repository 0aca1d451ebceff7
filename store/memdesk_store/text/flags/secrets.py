"""Keys, tokens and passwords: the formats that detect-secrets maintains, and our rules for prose."""

import logging
import re
import string
import warnings
from collections.abc import Iterator
from functools import cache
from itertools import pairwise

from memdesk_store.core.views import Span
from memdesk_store.text.flags.patterns import CuedPattern, Passage, Rules

_LONG_TOKEN = re.compile(r"(?<![A-Za-z0-9_+-])(?:[A-Za-z0-9+/]{40}(?![\w+/.-])|[A-Za-z0-9_+-]{20,})")
# A hash, an id, a blockchain or IPFS address, a constant, or words joined by case or dashes.
_HARMLESS = re.compile(
    r"[0-9a-f-]++|0x[0-9a-fA-F]{40}|Qm[1-9A-Za-z]{44}|[A-Z]++(?:_[A-Z]++)++"
    r"|(?:(?:[0-9a-f]{1,12}+(?=-|$)|[A-Z]{0,4}[a-z]{2,20}+|[A-Z](?=-)|[vVT]?\d{1,8}+(?![a-z]))[_/-]*+)++"
)
# An id says what it names: by a prefix, or by the word before it. That of a Google document has its own
# shape.
_ID = re.compile(
    r"(?:ses|sess|session|msg|req|resp|run|call|toolu|thread|asst|file|chatcmpl|evt|cus|acct|price|prod|sub|pi"
    r"|cs|prj|dpl|org|user|team|task|job|trace)[_-].*|1[\w-]{32}|1[\w-]{43}"
)
_BEFORE_ID = re.compile(
    r"(?:(?<![A-Za-z])(?i:id|hash|checksum|digest|etag|fingerprint|sha256|address|contract)"
    r"|[a-z]Id)(?: is)?\W{1,5}$"
)
_CREDENTIAL = re.compile("key|token|secret|passw|credential|cookie|auth|密钥|令牌")
_FILE_TYPE = r"\.(?:md|txt|jsonl?|ya?ml|toml|html?|[jt]sx?|py|sh|pem|env|log|csv|png|jpe?g|pdf|zip)\b"
_LOCAL_DEFAULT = re.compile(r"://(\w+):\1@(?:localhost|127\.0\.0\.1)[:/]")  # postgres:postgres@localhost
_WINDOW = 200  # the maintained patterns are not all linear, so each sees only this much around a token
_MAX_WINDOWS = 64

_VALUE = r"""(?P<quote>["'`“「]?)(?P<value>[!#-&(-+\--:<-_a-~]{4,200}+)"""
_JOIN = (
    r"""["'`*]{0,2}(?:(?: (?:for|of|to|on|at)(?: [\w.'-]{1,24}){1,4}?)?"""
    r"(?P<sign>\s{0,3}(?:[:=]>?|是|为|改为|改成|设为):?\s{0,3}"
    r"| (?:is|was|(?:is )?(?:set|changed|reset) to)(?: now)?:? |'s )|\s?)"
)
_PASSWORD = "Holds what looks like a password."
_KEY = "Holds what looks like a key or an access token."
_CODE = "Holds what looks like a PIN or an access code."
_PRIVATE_KEY = "Holds a private key."
_PHRASE = "Holds what looks like a recovery phrase."
_ANSWER = "Holds what looks like the answer to a security question."
_LOGIN = "Holds an address with a password in it."

_SPOKEN = Rules(
    CuedPattern(_PRIVATE_KEY, "begin", r" (?:[a-z0-9]{2,10} ){0,2}private key(?: block)?-"),
    CuedPattern(_PRIVATE_KEY, "putty-user-key-file"),
    CuedPattern(_LOGIN, "://", r"[^\s:/@]{0,64}+:(?P<value>[^\s/@]{3,128}+)@"),
    CuedPattern(_KEY, "hooks.slack.com/services/|discord.com/api/webhooks/", r"(?P<value>[\w/-]{20,200})"),
    CuedPattern(_KEY, "sk-|sk_|key-|shpat_|dop_v1_", r"(?P<value>[0-9a-f]{32,64})\b"),
    CuedPattern(
        _PASSWORD, "password|dbpassword|pgpassword|passwd|pwd|passphrase|passcode|密码|口令", _JOIN + _VALUE
    ),
    CuedPattern(
        _KEY,
        "token|secret|apikey|api key|api_key|api-key|access key|access_key|secret key|secret_key|private_key"
        "|private key"
        "|license key|licence key|accountkey|authtoken|accesstoken|clientsecret|bearer|authorization: basic"
        "|密钥|秘钥|令牌",
        _JOIN + _VALUE,
    ),
    CuedPattern(
        _CODE,
        "pin|pin code|pin number|cvv|cvc|otp|door code|access code|security code|alarm code|verification code"
        "|backup code|recovery code|gate code|验证码|安全码|门禁码|pin码",
        _JOIN + r"(?P<value>\d{3,10})(?![\w.-]?\d)",
    ),
    CuedPattern(
        _ANSWER,
        "security question|security answer|secret question|maiden name|密保答案",
        r"(?: is| was|:|是)\s?\w",
    ),
    CuedPattern(
        _PHRASE,
        "seed phrase|recovery phrase|mnemonic|助记词",
        _JOIN + r"(?P<value>(?:[a-z]{3,8},? ){11}[a-z]{3,8})",
    ),
)
_STAND_IN = re.compile(
    rf"^[a-z]:[/\\]|{_FILE_TYPE}$|"
    r"^[$<{\[%*/~\\]|[(\[]|\*\*\*|xxx|\.\.\.|your|example|redacted|placeholder|://|^[a-z_]+(?:[./][a-z_]\w{2,}+)+$"
    r"|^(?:password|pass|secret|str|string|none|null|true|false|required|optional"
    r"|argon2\w*|sha-?\d+|pbkdf2|base64)$"
)
_DESCRIPTION = re.compile(
    r"\w*(?:ed|ing|ble|ive|ory|ary|ent|ant|al|ly|ess)|weak|strong|long|short|wrong|right|(?:in)?correct|(?:in)?valid"
    r"|empty|blank|(?:un)?set|reset|(?:un)?known|(?:un)?safe|(?:in)?secure|lost|stolen|hidden|forgotten|private|unique"
)
_VARIABLE = re.compile(r"[A-Z]+(?:_[A-Z0-9]+)+|[a-z]+(?:_[a-z]+)+|[a-z]+(?:[A-Z][a-z]+)+")
_HYPHENATED = re.compile(r"(?:[a-z]{2,}-){2,}[a-z0-9]{1,4}")
_PLAIN_WORD = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}|\d{2,}")
_SHAPES = str.maketrans(
    string.ascii_lowercase + string.ascii_uppercase + string.digits, "a" * 26 + "A" * 26 + "0" * 10
)


def secret(passage: Passage) -> tuple[str, Span] | None:
    """If the text holds a secret: the reason, and the secret's span."""
    return next(secrets(passage, _MAX_WINDOWS), None)


def secrets(passage: Passage, most_windows: int | None = None) -> Iterator[tuple[str, Span]]:
    """Yield the reason and span of each secret, the surest first. The spans may overlap."""
    for rule, match in _SPOKEN.matches(passage):
        if "value" not in match.re.groupindex:
            yield rule.reason, Span(*match.span())
            continue
        start = match.start("value")
        value = passage.text[start : match.end("value")].rstrip(".)").removesuffix("**")
        if _is_real(rule.reason, value, match):
            yield rule.reason, Span(start, start + len(value))

    tokens = [token for token in _LONG_TOKEN.finditer(passage.text) if not _HARMLESS.fullmatch(token[0])]
    for token in tokens:
        if (
            _is_random(token[0])
            and not _is_public(passage.text, token.start())
            and not _is_id(passage, token)
        ):
            yield _KEY, Span(*token.span())
    for token in tokens[:most_windows]:
        start = max(0, token.start() - _WINDOW // 4)
        for name, pattern in _formats():
            for known in pattern.finditer(passage.text, start, start + _WINDOW):
                yield f"Holds a secret in a known format ({name}).", Span(*known.span())


def _is_real(reason: str, value: str, match: re.Match[str]) -> bool:
    """A value, as opposed to a placeholder, a variable or the next word of the sentence."""
    if _STAND_IN.search(value.lower()) or _VARIABLE.fullmatch(value):
        return False
    has_digit = any(character.isdigit() for character in value)
    sign = (match.groupdict().get("sign") or "").strip()
    if reason == _LOGIN:
        return not _LOCAL_DEFAULT.match(match.string, match.start())
    if reason == _KEY:
        runs_on = value[0] in "-_" and match.string[match.start("value") - 1].isalpha()  # "token-refresh-v2"
        is_name = not sign and (runs_on or _HYPHENATED.fullmatch(value))
        return len(value) >= 12 and has_digit and not is_name
    if reason == _CODE:
        return bool(sign) or match.string[match.end() : match.end() + 1] in (
            "",
            ".",
            ",",
            "。",
        )
    if reason == _PASSWORD:
        alone = match.string[match.end() : match.end() + 1] != " "
        marked = has_digit or any(character in "!@#$%^&*" for character in value)
        if not sign:
            return marked and len(value) >= 6 and value[0].isalnum()
        return marked or bool(match["quote"]) or (alone and not _DESCRIPTION.fullmatch(value))
    return True


def _is_random(token: str) -> bool:
    """Whether it keeps changing between capitals, small letters and digits, as no word or name does."""
    if sum(bool(_PLAIN_WORD.fullmatch(part)) for part in re.split("[_-]", token[:_WINDOW])) > 3:
        return False  # a name such as Board_M4_USB_serial_debug_unit
    shape = token[:_WINDOW].translate(_SHAPES)
    changes = sum(before != after and before + after != "Aa" for before, after in pairwise(shape))
    return len(shape) >= 30 and min(shape.count("a"), shape.count("A"), changes / 2) >= 0.15 * len(shape)


def _is_public(text: str, start: int) -> bool:
    """Part of a link's path, a checksum, a public key or embedded data."""
    before = text[max(0, start - _WINDOW) : start]
    word = before.rpartition(" ")[2].rpartition("\n")[2]
    in_path = "://" in word and "?" not in word
    return in_path or "base64," in word or text.startswith(("sha256-", "sha384-", "sha512-", "AAAA"), start)


def _is_id(passage: Passage, token: re.Match[str]) -> bool:
    """Whether it names a thing or a file, with no word nearby to say that it opens one."""
    start, end = token.span()
    if _CREDENTIAL.search(passage.plain, max(0, start - 30), start):
        return False
    is_file = re.match(_FILE_TYPE, passage.plain[end : end + 10])
    return bool(
        is_file or _ID.fullmatch(token[0]) or _BEFORE_ID.search(passage.text, max(0, start - 30), start)
    )


@cache
def _formats() -> list[tuple[str, re.Pattern[str]]]:
    """The patterns of detect-secrets without its plugins, which could send a secret away to verify it."""
    shown = warnings.showwarning
    from detect_secrets.plugins import (
        artifactory,
        aws,
        azure_storage_key,
        discord,
        github_token,
        gitlab_token,
        jwt,
        mailchimp,
        npm,
        openai,
        pypi_token,
        sendgrid,
        slack,
        square_oauth,
        stripe,
        telegram_token,
        twilio,
    )

    if warnings.showwarning is not shown:  # importing it diverts the whole program's warnings
        logging.captureWarnings(False)
    detectors = (
        artifactory.ArtifactoryDetector(),
        aws.AWSKeyDetector(),
        azure_storage_key.AzureStorageKeyDetector(),
        discord.DiscordBotTokenDetector(),
        github_token.GitHubTokenDetector(),
        gitlab_token.GitLabTokenDetector(),
        jwt.JwtTokenDetector(),
        mailchimp.MailchimpDetector(),
        npm.NpmDetector(),
        openai.OpenAIDetector(),
        pypi_token.PypiTokenDetector(),
        sendgrid.SendGridDetector(),
        slack.SlackDetector(),
        square_oauth.SquareOAuthDetector(),
        stripe.StripeDetector(),
        telegram_token.TelegramBotTokenDetector(),
        twilio.TwilioKeyDetector(),
    )
    return [(detector.secret_type, pattern) for detector in detectors for pattern in detector.denylist]
