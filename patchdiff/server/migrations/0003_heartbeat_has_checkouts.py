from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("server", "0002_queue")]

    operations = [migrations.AddField("heartbeat", "has_checkouts", models.BooleanField(db_default=False))]
