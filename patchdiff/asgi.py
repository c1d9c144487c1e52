"""The web process's application."""

import os
import warnings

from django.core.asgi import get_asgi_application
from django.urls import get_resolver

from patchdiff.web.request_size import limit_request_size

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "patchdiff.settings")
os.environ["PATCHDIFF_PROCESS"] = "web"
# WhiteNoise streams our few small static files synchronously, which costs nothing worth a warning.
warnings.filterwarnings("ignore", message="StreamingHttpResponse must consume synchronous iterators")

application = limit_request_size(get_asgi_application())
# Load every view now, so that a broken one stops the start and not the first request.
_ = get_resolver().url_patterns
