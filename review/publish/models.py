from django.conf import settings
from django.db import models

from review.changes.models import Revision


class Publication(models.Model):
    revision = models.OneToOneField(Revision, models.PROTECT, related_name="publication")
    mode = models.TextField()
    published_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
