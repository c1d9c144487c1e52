from django.db import migrations, models

import patchdiff.database


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Chain",
            fields=[
                ("name", models.TextField(primary_key=True, serialize=False)),
                ("length", models.BigIntegerField()),
                ("previous", models.TextField()),
                ("head", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("chain", models.TextField()),
                ("number", models.BigIntegerField()),
                ("kind", models.TextField()),
                ("actor", models.TextField()),
                ("at", models.DateTimeField()),
                ("repository", models.TextField(default="")),
                ("change", models.BigIntegerField(null=True)),
                ("data", patchdiff.database.JSONText()),
                ("previous", models.TextField()),
                ("hash", models.TextField()),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("chain", "number"), name="event_number_in_chain")],
            },
        ),
    ]
