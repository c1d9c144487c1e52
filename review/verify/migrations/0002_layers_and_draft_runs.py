import django.db.models.deletion
import django.db.models.functions.datetime
from django.db import migrations, models

import patchdiff.database


class Migration(migrations.Migration):
    dependencies = [
        ("changes", "0002_append_only"),
        ("verify", "0001_initial"),
    ]

    operations = [
        migrations.RemoveField(
            model_name="verification",
            name="base_run",
        ),
        migrations.RemoveField(
            model_name="verification",
            name="change_run",
        ),
        migrations.AddField(
            model_name="finding",
            name="details",
            field=patchdiff.database.JSONText(default=dict),
        ),
        migrations.AddField(
            model_name="run",
            name="asked",
            field=patchdiff.database.JSONText(null=True),
        ),
        migrations.AddField(
            model_name="run",
            name="coarse",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="run",
            name="network",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="run",
            name="reusable",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="run",
            name="suite",
            field=models.TextField(default=""),
        ),
        migrations.AddField(
            model_name="verification",
            name="awaited",
            field=patchdiff.database.JSONText(default=list),
        ),
        migrations.AddField(
            model_name="verification",
            name="cause",
            field=models.TextField(default=""),
        ),
        migrations.AddField(
            model_name="verification",
            name="fresh",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="verification",
            name="layers",
            field=patchdiff.database.JSONText(default=list),
        ),
        migrations.AddField(
            model_name="verification",
            name="network_on",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="verification",
            name="runs",
            field=patchdiff.database.JSONText(default=list),
        ),
        migrations.CreateModel(
            name="DraftRun",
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
                ("base", models.TextField()),
                ("snapshot", models.TextField()),
                ("files", patchdiff.database.JSONText()),
                ("asked", patchdiff.database.JSONText(null=True)),
                ("outcome", patchdiff.database.JSONText(default=dict)),
                (
                    "change",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="changes.change"
                    ),
                ),
            ],
            options={
                "abstract": False,
                "indexes": [
                    models.Index(
                        condition=models.Q(("status__in", ("queued", "running"))),
                        fields=["heard_at"],
                        name="draftrun_pending",
                    )
                ],
            },
        ),
    ]
