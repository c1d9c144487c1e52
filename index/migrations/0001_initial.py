import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("ledger", "0002_storage"),
    ]

    operations = [
        migrations.CreateModel(
            name="BlobFacts",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "blob", "language", "version", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("blob", models.TextField()),
                ("language", models.TextField()),
                ("version", models.IntegerField()),
                ("summary", models.BinaryField()),
                ("facts", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="Update",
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
                ("snapshot", models.TextField(default="")),
                ("seconds", models.FloatField(null=True)),
                ("ended_at", models.DateTimeField(null=True)),
                ("done", models.IntegerField(default=0)),
                ("total", models.IntegerField(default=0)),
                ("progressed_at", models.DateTimeField(null=True)),
            ],
        ),
        # Facts come compressed, and PostgreSQL's own attempt would only cost time.
        migrations.RunSQL(
            "ALTER TABLE index_blobfacts ALTER facts SET STORAGE EXTERNAL, ALTER summary SET STORAGE EXTERNAL",
            migrations.RunSQL.noop,
        ),
    ]
