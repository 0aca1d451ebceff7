"""The address of a PostgreSQL database. Printing one never shows its password."""

import re
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote

from memdesk_store.core.errors import InputError

_URL = re.compile(
    r"postgres(?:ql)?(?:\+psycopg)?://"
    r"(?P<rest>(?:(?P<user>[^:@/?]*)(?::(?P<password>[^@/?]*))?@)?(?P<location>[^@?]*)(?:\?(?P<query>[^@]*))?)"
)

_SESSION_MIXED_UP = ("26000", "42P05")  # SQLSTATEs: a prepared statement is unknown, or exists already

TRANSACTION_POOLING = (
    "The cause is a pooler such as PgBouncer in transaction mode. "
    "Set pool_mode = session, or connect directly."
)


@dataclass(frozen=True)
class Address:
    """A PostgreSQL URL. `url` is for the driver, and `shown`, which has no password, for messages."""

    shown: str
    url: str = field(repr=False)
    passwords: tuple[str, ...] = field(repr=False)

    @classmethod
    def parse(cls, text: str, setting: str) -> "Address":
        """Read a URL, or raise `InputError`. `setting` names the variable that it came from."""
        # Strict, as the driver would take part of a password with an @ or a / for the host, and print it.
        parts = _URL.fullmatch(text.strip())
        if parts is None:
            raise InputError(
                f"{setting} must look like postgresql://USER:PASSWORD@HOST/DATABASE. "
                "In a password, write @ as %40, / as %2F, ? as %3F and % as %25."
            )
        options = dict(parse_qsl(parts["query"] or ""))
        secret = (parts["password"], unquote(parts["password"] or ""), options.get("password"))
        user = f"{parts['user']}@" if parts["user"] else ""
        host = f"?host={options['host']}" if "host" in options else ""
        shown = f"postgresql://{user}{parts['location']}{host}"
        return cls(shown, f"postgresql://{parts['rest']}", tuple(filter(None, secret)))

    def __str__(self) -> str:
        return self.shown

    def explain(self, error: BaseException) -> str:
        """A driver's complaint on one line. Its details are left out, as they can quote rows."""
        said = str(error).strip().partition("\n")[0].rstrip(".")
        for password in self.passwords:
            said = re.sub(rf"(?<!\w){re.escape(password)}(?!\w)", "…", said)
        cause = f" {TRANSACTION_POOLING}" if getattr(error, "sqlstate", None) in _SESSION_MIXED_UP else ""
        return f"Cannot use the database {self}: {said}.{cause}"
