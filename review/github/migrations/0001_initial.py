import django.db.models.deletion
from django.db import migrations, models

import patchdiff.database


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("changes", "0004_stacks_and_carried_approval"),
        ("ledger", "0003_log_and_checkpoints"),
    ]

    operations = [
        migrations.CreateModel(
            name="Poll",
            fields=[
                (
                    "repository",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="ledger.repository",
                    ),
                ),
                ("due_at", models.DateTimeField()),
                ("problem", models.TextField(default="")),
            ],
        ),
        migrations.CreateModel(
            name="RateLimit",
            fields=[
                ("api", models.TextField(primary_key=True, serialize=False)),
                ("until", models.DateTimeField()),
                ("refusals", models.IntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="Reply",
            fields=[
                ("url", models.TextField(primary_key=True, serialize=False)),
                ("etag", models.TextField()),
                ("body", patchdiff.database.JSONText()),
                ("next_url", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="PullRequest",
            fields=[
                (
                    "change",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="changes.change",
                    ),
                ),
                ("place", models.TextField()),
                ("number", models.IntegerField()),
                ("url", models.TextField()),
                ("is_followed", models.BooleanField()),
                ("is_watched", models.BooleanField(default=True)),
                ("state", models.TextField(default="open")),
                ("merge_commit", models.TextField(default="")),
                ("head", models.TextField(default="")),
                ("target", models.TextField(default="")),
                ("snapshot", models.TextField(default="")),
                ("base", models.TextField(default="")),
                ("status", patchdiff.database.JSONText(null=True)),
                ("problem", models.TextField(default="")),
                ("change_seen_at", models.DateTimeField(null=True)),
                (
                    "repository",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="ledger.repository"
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("is_watched", True)),
                        fields=("repository", "place", "number"),
                        name="pull_watched_once",
                    )
                ],
            },
        ),
    ]
