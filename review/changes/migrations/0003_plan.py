import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("changes", "0002_append_only"),
        ("plans", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="change",
            name="plan",
            field=models.OneToOneField(
                null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="plans.planversion"
            ),
        ),
        migrations.AddField(
            model_name="revision",
            name="plan",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="plans.planversion",
            ),
        ),
    ]
