import django.db.models.deletion
from django.db import migrations, models

import patchdiff.database


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("changes", "0003_plan"),
    ]

    operations = [
        migrations.CreateModel(
            name="Ambiguity",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", models.TextField()),
                ("text", models.TextField()),
                ("path", models.TextField(default="")),
                ("line", models.IntegerField(null=True)),
                ("asked_by", models.TextField(default="")),
                ("options", patchdiff.database.JSONText(default=list)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("key", models.TextField(default="")),
                ("about", models.TextField(default="")),
                ("group", models.TextField(default="")),
                ("name", models.TextField(default="")),
                ("column", models.IntegerField(null=True)),
                ("code", patchdiff.database.JSONText(default=list)),
                ("candidates", patchdiff.database.JSONText(default=list)),
                ("choice", models.TextField(default="")),
                ("target", models.TextField(default="")),
                ("message", models.TextField(default="")),
                ("answered_by", models.TextField(default="")),
                ("answered_at", models.DateTimeField(null=True)),
                (
                    "change",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="ambiguities", to="changes.change"
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("answered_at", None)), fields=["change"], name="ambiguity_unanswered"
                    )
                ],
            },
        ),
    ]
