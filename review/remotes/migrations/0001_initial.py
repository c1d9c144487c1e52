import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [("ledger", "0003_log_and_checkpoints")]

    operations = [
        migrations.CreateModel(
            name="Remote",
            fields=[
                (
                    "repository",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="ledger.repository",
                    ),
                ),
                ("url", models.TextField()),
                ("branch", models.TextField()),
                ("tried_at", models.DateTimeField()),
                ("fetched_at", models.DateTimeField()),
                ("problem", models.TextField(default="")),
            ],
        ),
    ]
