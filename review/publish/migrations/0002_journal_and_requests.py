import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import patchdiff.database


class Migration(migrations.Migration):
    dependencies = [
        ("changes", "0004_stacks_and_carried_approval"),
        ("ledger", "0003_log_and_checkpoints"),
        ("publish", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="publication",
            name="branch",
            field=models.TextField(default=""),
        ),
        migrations.AddField(
            model_name="publication",
            name="commit",
            field=models.TextField(default=""),
        ),
        migrations.AddField(
            model_name="publication",
            name="push_error",
            field=models.TextField(default=""),
        ),
        migrations.AddField(
            model_name="publication",
            name="pushed_to",
            field=models.TextField(default=""),
        ),
        migrations.AddField(
            model_name="publication",
            name="rule",
            field=models.TextField(default=""),
        ),
        migrations.AlterField(
            model_name="publication",
            name="published_by",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
            ),
        ),
        migrations.CreateModel(
            name="Journal",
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
                ("mode", models.TextField()),
                ("work", patchdiff.database.JSONText()),
                (
                    "revision",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="changes.revision"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Request",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("mode", models.TextField()),
                ("branch", models.TextField(default="")),
                ("remote", models.TextField(default="")),
                ("rule", models.TextField(default="")),
                ("is_frozen", models.BooleanField(default=False)),
                (
                    "asked_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "repository",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="ledger.repository"
                    ),
                ),
                (
                    "revision",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="changes.revision"
                    ),
                ),
            ],
        ),
    ]
