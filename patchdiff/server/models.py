from django.db import models


class Heartbeat(models.Model):
    """When a worker last showed that it is connected to its queue."""

    worker = models.TextField(primary_key=True)
    at = models.DateTimeField()
