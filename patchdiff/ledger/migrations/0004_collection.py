from django.db import migrations, models
from django.db.models.functions import Now


class Migration(migrations.Migration):
    dependencies = [("ledger", "0003_log_and_checkpoints")]

    operations = [
        migrations.AddField(model_name="blob", name="stored_at", field=models.DateTimeField(db_default=Now())),
        migrations.CreateModel(
            name="Lease",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("snapshot", models.TextField()),
                ("at", models.DateTimeField(db_default=Now())),
            ],
            options={"indexes": [models.Index(fields=["snapshot", "at"], name="lease_of_snapshot")]},
        ),
    ]
