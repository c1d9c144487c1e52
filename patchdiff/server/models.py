from django.db import models


class Heartbeat(models.Model):
    """When a worker last showed that it is connected to its queue."""

    worker = models.TextField(primary_key=True)
    at = models.DateTimeField()
    # Only such a worker publishes and watches files. A further worker cannot stand in for it.
    has_checkouts = models.BooleanField(db_default=False)
