from django.db import migrations, models

from patchdiff.database import append_only


class Migration(migrations.Migration):
    dependencies = [("trail", "0002_append_only")]

    operations = [
        migrations.AddField("chain", "is_signed", models.BooleanField(db_default=False)),
        migrations.AddIndex(
            "chain", models.Index(fields=["name"], condition=models.Q(is_signed=False), name="chain_unsigned")
        ),
        migrations.AddField("event", "snapshot", models.TextField(db_default="")),
        migrations.AddIndex("event", models.Index(fields=["at"], name="event_by_time")),
        migrations.AddIndex("event", models.Index(fields=["repository", "at"], name="event_by_repository")),
        migrations.AddIndex("event", models.Index(fields=["actor", "at"], name="event_by_actor")),
        migrations.AddIndex("event", models.Index(fields=["kind", "at"], name="event_by_kind")),
        migrations.CreateModel(
            "SignedCheckpoint",
            [
                ("number", models.BigIntegerField(primary_key=True, serialize=False)),
                ("statement", models.TextField()),
                ("signature", models.TextField()),
            ],
        ),
        append_only("trail_signedcheckpoint"),
        migrations.CreateModel(
            "Audit",
            [
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("by", models.TextField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("finished_at", models.DateTimeField(null=True)),
                ("first_break", models.TextField(default="")),
            ],
        ),
    ]
