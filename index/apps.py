import gc

from django.apps import AppConfig


class IndexConfig(AppConfig):
    name = "index"

    def ready(self) -> None:
        # Facts are many small objects without cycles. At Python's own threshold, looking for cycles among them
        # takes longer than decoding them. The second look comes at once, while they are still in the processor's cache.
        gc.set_threshold(50_000, 0, 50)
