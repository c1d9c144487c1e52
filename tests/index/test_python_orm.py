"""Django's managers, queries and relations."""

from tests.support.resolving import check


def test_rows_are_known_through_managers_and_relations():
    check("""
        --- m.py
        from django.db import models
        from django.shortcuts import get_object_or_404
        class Ripe(models.Manager):
            def fresh(self): return 1
        class Crop(models.Model):
            def reap(self): return 1
        class Seed(models.Model):
            objects = Ripe()
            crop = models.ForeignKey(Crop, on_delete=models.CASCADE)
            named = models.ForeignKey("farm.Crop", on_delete=models.CASCADE)
            others = models.ManyToManyField(Crop)
            def reap(self): return 2
        def f(seed: Seed):
            Crop.objects.get(pk=1).reap()  #> reap static m.py:Crop.reap
            for row in Crop.objects.filter(a=1).order_by("a"):
                row.reap()  #> reap static m.py:Crop.reap
            made, _ = Crop.objects.get_or_create(a=1)
            made.reap()  #> reap static m.py:Crop.reap
            get_object_or_404(Crop, pk=1).reap()  #> reap static m.py:Crop.reap
            seed.crop.reap()  #> reap static m.py:Crop.reap
            seed.others.first().reap()  #> reap static m.py:Crop.reap
            seed.named.reap()  #> reap ambiguous m.py:Crop.reap m.py:Seed.reap
            Crop.objects.values().first().reap()  #> reap ambiguous m.py:Crop.reap m.py:Seed.reap
            Seed.objects.fresh()  #> fresh static m.py:Ripe.fresh
            seed.others.fresh()  #> fresh ambiguous m.py:Ripe.fresh
    """)
