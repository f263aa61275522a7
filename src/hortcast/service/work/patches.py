"""Changes to settings, as JSON merge patches (RFC 7396)."""

from typing import Any

from hortcast.config import SiteConfig, config_from


def amended(config: SiteConfig, changes: dict[str, Any]) -> SiteConfig:
    """Some settings under a JSON merge patch."""
    return config_from(_merged(config.model_dump(mode="json", exclude_unset=True), changes))


def _merged(present: Any, changes: Any) -> Any:
    """Null removes a key, and so does a table that is left empty."""
    if not isinstance(changes, dict):
        return changes
    table = present if isinstance(present, dict) else {}
    table = table | {key: _merged(table.get(key), change) for key, change in changes.items()}
    return {key: value for key, value in table.items() if value not in (None, {})}
