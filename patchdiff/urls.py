from django.urls import include, path
from drf_spectacular.views import SpectacularJSONAPIView

from patchdiff.accounts import api as accounts
from patchdiff.server.health import healthz
from patchdiff.web.schema import KeptGenerator

urlpatterns = [
    path("healthz", healthz),
    path("api/v1/schema", SpectacularJSONAPIView.as_view(authentication_classes=[], generator_class=KeptGenerator)),
    path("api/v1/account", accounts.show_account),
    path("api/v1/repos/<str:name>/agents", accounts.create_agent_token),
    path("api/v1/repos/<str:name>/index/", include("index.api.urls")),
    path("api/v1/", include("review.api.urls")),
    path("", include("patchdiff.accounts.pages")),
    path("", include("index.pages.urls")),
    path("", include("review.metrics")),
    path("", include("review.pages.urls")),
]

handler400 = "patchdiff.web.failures.bad_request"
handler404 = "patchdiff.web.failures.not_found"
handler500 = "patchdiff.web.failures.server_error"
