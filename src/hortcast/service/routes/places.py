"""Routes."""

from hortcast.service.routes.common import guarded_router

router = guarded_router()
