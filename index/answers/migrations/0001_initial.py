import django.db.models.deletion
from django.db import migrations, models

import patchdiff.database


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("ledger", "0003_log_and_checkpoints"),
    ]

    operations = [
        migrations.CreateModel(
            name="Answer",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.TextField()),
                ("path", models.TextField()),
                ("choice", models.TextField()),
                ("target", models.TextField()),
                ("ruled_out", patchdiff.database.JSONText(default=list)),
                ("about", models.TextField()),
                ("by", models.TextField()),
                ("at", models.DateTimeField()),
                (
                    "repository",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="ledger.repository",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("repository", "key"), name="one_answer_for_a_reference")
                ],
            },
        ),
    ]
