"""Sending through Apprise. An address is a secret, so nothing that Apprise says of one is passed on."""

import logging
import re
from functools import cache
from typing import TYPE_CHECKING, Any

from hortcast.errors import InputError
from hortcast.messages import API, Message
from hortcast.service.store.recipients import Address

if TYPE_CHECKING:
    from apprise import AppriseAsset

# Others of Apprise's run programs, reach local devices or read key files.
_APPS = (
    *("mailto", "mailtos", "ntfy", "ntfys", "tgram", "slack"),
    *("pover", "gotify", "gotifys", "signal", "signals"),
)
_SMS = (
    *("46elks", "bulksms", "clickatell", "clicksend", "httpsms", "msgbird", "plivo", "seven", "sinch"),
    *("smseagle", "smseagles", "telnyx", "twilio", "voipms", "vonage"),
)
SCHEMES = (*_APPS, *_SMS)
# Others read files or addresses, send copies elsewhere, add headers, or call a failure a success.
_PARAMETERS = frozenset(
    (
        *("to", "from", "name", "reply", "smtp", "mode", "port", "verify", "format", "cto", "rto"),
        *("user", "pass", "password", "token", "auth", "key", "secret", "apikey", "sid", "id", "spi"),
        *("priority", "tags", "xtags", "sound", "silent", "topic", "thread", "image", "footer"),
        *("region", "route", "unicode", "source", "profile", "method"),
    )
)
_SECONDS = 30  # for one message in all
_OF_FAILURES = ("Socket Exception", "Failed")  # how those lines of Apprise's log begin
_HTTP_STATUS = re.compile(r"error=(\d{3})")  # ntfy's own codes have two more digits
_SMTP_STATUS = re.compile(r"Socket Exception: .*?\(([45]\d\d), b['\"]")
_FAULTS = {  # by what the libraries under Apprise say
    "download.no_such_host": "Name or service not known|name resolution|nodename nor servname|getaddrinfo",
    "download.certificate": "CERTIFICATE_VERIFY_FAILED",
    "delivery.not_secure": r"STARTTLS|\[SSL",
    "delivery.no_login": "AUTH extension not supported|No suitable authentication",
    "download.refused": "Connection refused|actively refused",
    "delivery.timed_out": "timed out",
}


class Undelivered(InputError):
    """A message did not arrive. One that ``is_rejected`` was itself the cause, so trying again will not help."""

    def __init__(self, message: str, is_rejected: bool = False) -> None:
        super().__init__(message)
        self.is_rejected = is_rejected


def checked(url: str) -> Address:
    """An address that is allowed, and that reaches one person, chat or topic. Nothing is sent."""
    service = _services(url)[0]
    # Apprise would look for the chat at each message, and Telegram forgets after a day who wrote to a bot.
    if service.service_name == "Telegram" and not service.targets:
        raise InputError(Message("recipients.no_target"))
    return Address(url, API.words(_description(service)), _scheme(url) in _SMS)


def send(address: Address, title: str, body: str, is_urgent: bool = False) -> None:
    """Hand plain text to the address's service, in parts if it is too long for that.

    Raises:
        Undelivered: With the cause in our own words.
    """
    try:
        services = _services(address.url)
    except InputError as error:  # one that an earlier release took
        raise Undelivered(error.message) from None
    service = services[0]
    service.overflow_mode = "split"
    if is_urgent and _is_ntfy(service) and service.priority == "default":
        service.priority = "high"
    kind = "warning" if is_urgent else "info"
    with services.notify(body, title, kind, "text", timeout=_SECONDS, log_level=logging.DEBUG) as result:
        if not result:
            if result.status.name == "TIMEOUT":
                raise Undelivered(Message("delivery.timed_out"))
            said = [entry.message for entry in result.logs() if entry.message.startswith(_OF_FAILURES)]
            raise Undelivered(cause_in("\n".join(said)))


def cause_in(said: str) -> Message:
    """Why a message failed, from the words of a library, which may hold the address."""
    if smtp := _SMTP_STATUS.search(said):
        return Message("delivery.mail_status", status=int(smtp[1]))
    if http := _HTTP_STATUS.search(said):
        return Message("delivery.http_status", status=int(http[1]))
    return Message(
        next((code for code, signs in _FAULTS.items() if re.search(signs, said)), "delivery.not_taken")
    )


def telegram_chat(token: str) -> int:
    """The chat of whoever has lately written to a bot."""
    if chat := _services(f"tgram://{token}")[0].detect_bot_owner():
        return chat
    raise InputError(Message("recipients.no_telegram_chat"))


@cache
def _asset() -> "AppriseAsset":
    from apprise import AppriseAsset

    # Apprise names topics and hosts in its log, and at this level passwords too. Only ``cause_in`` reads that.
    log = logging.getLogger("apprise")
    log.propagate = False
    log.setLevel(logging.DEBUG)
    # It logs each path, and a bot's token is in that.
    logging.getLogger("urllib3.connectionpool").disabled = True
    return AppriseAsset(
        app_id="hortcast",
        app_desc="hortcast",
        image_url_mask="",
        image_url_logo="",
        image_path_mask=False,
        allow_path=[],
        allow_url=[],
        allow_templates=False,
        http_redirects=False,
        pgp_autogen=False,
    )


def _services(url: str) -> Any:
    """An ``Apprise`` with the one service, which is of any of its plugins' classes."""
    from apprise import Apprise
    from apprise.plugins import url_to_dict
    from apprise.utils.parse import parse_urls

    services: Any = Apprise(asset=_asset())
    if _scheme(url) not in SCHEMES:
        raise InputError(Message("recipients.other_scheme", schemes=SCHEMES))
    if len(parse_urls(url)) > 1:
        raise InputError(Message("recipients.several_targets"))
    if not (parts := url_to_dict(url)):
        raise InputError(Message("recipients.unreadable_address"))
    if not _PARAMETERS.issuperset(parts["qsd"]):
        raise InputError(Message("recipients.other_parameter", parameters=sorted(_PARAMETERS)))
    if not services.add(url):
        raise InputError(Message("recipients.unreadable_address"))
    service = services[0]
    if _is_ntfy(service) and service.mode == "cloud" and not _means_ntfy_sh(url, parts):
        raise InputError(Message("recipients.ntfy_is_public"))
    if not _targets(service):
        raise InputError(Message("recipients.no_target"))
    # If only one of several failed, each retry would repeat the message to the others.
    if _targets(service) > 1:
        raise InputError(Message("recipients.several_targets"))
    return services


def _scheme(url: str) -> str:
    return url.partition("://")[0].lower()


def _is_ntfy(service: Any) -> bool:
    return service.service_name == "ntfy"


def _means_ntfy_sh(url: str, parts: dict[str, Any]) -> bool:
    """Apprise takes a lone name for a public topic there, even if it was meant for one's own server."""
    return parts["qsd"].get("mode", "").lower() == "cloud" or bool(
        re.match(r"(?i)ntfys?://ntfy\.sh[/?]", url)
    )


def _targets(service: Any) -> int:
    if _is_ntfy(service):
        return len(service.topics)
    # Telegram looks for its chat, and Pushover has a user's devices.
    is_optional = service.service_name in ("Telegram", "Pushover")
    return len(service) if is_optional or getattr(service, "targets", True) else 0


def _description(service: Any) -> Message:
    if _is_ntfy(service):
        return Message("recipients.by_ntfy", server=service.host or "ntfy.sh")
    if service.service_name == "E-Mail":
        name, _, domain = service.targets[0][1].rpartition("@")
        return Message("recipients.by_mail", initial=name[0], domain=domain)
    return Message.of(str(service.service_name))
