import gc

from django.apps import AppConfig


class IndexConfig(AppConfig):
    name = "index"

    def ready(self) -> None:
        # Facts are many small objects without cycles. At Python's own threshold, looking for cycles among them
        # takes longer than decoding them.
        gc.set_threshold(50_000)
