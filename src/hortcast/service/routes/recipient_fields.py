"""The plain fields of the page of messages, and the Apprise address that each kind makes."""

import re
from typing import Literal
from urllib.parse import quote, urlencode

from pydantic import BaseModel, ConfigDict

from hortcast.errors import InputError
from hortcast.messages import Message
from hortcast.service.routes.recipient_settings import LONGEST_ADDRESS, RecipientSettings
from hortcast.service.work.notifications import gateways

_MAIL = re.compile(r"[^\s@,;<>]+@[^\s@,;<>/?#]+")
_HOST = re.compile(r"[\w.-]+")
_SSL_PORT, _LAST_PORT = 465, 65535


class Choices(BaseModel):
    """What every form of a recipient has. A field that was left empty is not sent."""

    model_config = ConfigDict(extra="forbid", str_max_length=LONGEST_ADDRESS)

    every_site: bool = False
    sites: list[str] = []
    briefing_at: str | None = None
    quiet_from: str | None = None
    quiet_until: str | None = None
    weekly: bool = True
    degrees: Literal["C", "F"] = "C"
    area: Literal["m2", "ft2"] = "m2"
    link: str | None = None

    def settings(self, url: str | None = None) -> RecipientSettings:
        """The same as a program gives them."""
        return RecipientSettings.model_construct(
            url=url,
            sites=None if self.every_site else self.sites,
            fahrenheit=self.degrees == "F",
            feet=self.area == "ft2",
            **self.model_dump(include={"briefing_at", "quiet_from", "quiet_until", "weekly", "link"}),
        )


class NewRecipient(Choices):
    """A name, and the fields of one ``way`` to reach them."""

    name: str = ""
    way: Literal["mail", "ntfy", "telegram", "slack", "other"]
    to: str = ""
    sender: str = ""
    server: str = ""
    port: str = ""
    username: str = ""
    secret: str = ""
    is_unencrypted: bool = False

    def url(self) -> str:
        """Its Apprise address. For Telegram without a chat, the bot is asked who has written to it."""
        ways = {"mail": self._mail, "ntfy": self._ntfy, "telegram": self._telegram, "slack": self._slack}
        return ways[self.way]() if self.way in ways else self.secret.strip()

    def _mail(self) -> str:
        sender = self.sender or self.to
        if not (_MAIL.fullmatch(self.to) and _MAIL.fullmatch(sender)):
            raise InputError(Message("recipients.bad_mail"))
        if self.server and not _HOST.fullmatch(self.server):
            raise InputError(Message("recipients.bad_mail_server"))
        if self.port and not (self.port.isdecimal() and 0 < int(self.port) <= _LAST_PORT):
            raise InputError(Message("recipients.bad_port"))
        # Without a server, a port or a mode, Apprise fills in those of the providers that it knows.
        mode = "insecure" if self.is_unencrypted else "ssl" if self.port == str(_SSL_PORT) else ""
        login = {"user": self.username or sender, "pass": self.secret} if self.secret else {}
        query = {"from": sender, "to": self.to, "smtp": self.server, "port": self.port, "mode": mode}
        return f"mailtos://{sender.partition('@')[2]}?{_query(query | login)}"

    def _ntfy(self) -> str:
        if not re.fullmatch(r"[\w-]{1,64}", self.to, re.ASCII):
            raise InputError(Message("recipients.bad_topic"))
        server = re.fullmatch(r"(?:(https?)://)?([\w.-]+(?::\d{1,5})?)/?", self.server or "ntfy.sh")
        if not server:
            raise InputError(Message("recipients.bad_ntfy_server"))
        scheme = "ntfy" if server[1] == "http" else "ntfys"
        return f"{scheme}://{server[2]}/{self.to}?{_query({'mode': 'private', 'token': self.secret.strip()})}"

    def _telegram(self) -> str:
        token = self.secret.strip()
        if not re.fullmatch(r"\d+:[\w-]+", token, re.ASCII):
            raise InputError(Message("recipients.bad_bot_token"))
        if self.to and not re.fullmatch(r"-?\d+|@\w+", self.to, re.ASCII):
            raise InputError(Message("recipients.bad_chat"))
        return f"tgram://{token}/{self.to or gateways.telegram_chat(token)}"

    def _slack(self) -> str:
        hook = re.fullmatch(r"https://hooks\.slack\.com/services/(\w+/\w+/\w+)/?", self.secret.strip())
        if not hook:
            raise InputError(Message("recipients.bad_slack_hook"))
        return f"slack://{hook[1]}"


def _query(values: dict[str, str]) -> str:
    return urlencode({key: value for key, value in values.items() if value}, quote_via=quote)
