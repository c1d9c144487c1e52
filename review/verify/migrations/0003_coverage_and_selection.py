import django.db.models.deletion
import django.db.models.functions.datetime
from django.db import migrations, models

import patchdiff.database


class Migration(migrations.Migration):
    dependencies = [
        ("ledger", "0003_log_and_checkpoints"),
        ("verify", "0002_layers_and_draft_runs"),
    ]

    operations = [
        migrations.AddField(
            model_name="verification",
            name="first_failure",
            field=patchdiff.database.JSONText(null=True),
        ),
        migrations.AddField(
            model_name="verification",
            name="selection",
            field=patchdiff.database.JSONText(default=list),
        ),
        migrations.CreateModel(
            name="Recording",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "status",
                    models.TextField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("passed", "Passed"),
                            ("failed", "Failed"),
                            ("incomplete", "Incomplete"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="queued",
                    ),
                ),
                ("attempt", models.IntegerField(default=0)),
                ("step", models.TextField(default="")),
                ("heard_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("finished_at", models.DateTimeField(null=True)),
                ("suite", models.TextField()),
                ("snapshot", models.TextField()),
                ("environment", models.TextField(default="")),
                ("problem", models.TextField(default="")),
                (
                    "repository",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="ledger.repository"
                    ),
                ),
            ],
            options={
                "abstract": False,
                "indexes": [
                    models.Index(
                        condition=models.Q(("status__in", ("queued", "running"))),
                        fields=["heard_at"],
                        name="recording_pending",
                    )
                ],
            },
        ),
    ]
