from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("verify", "0004_outages")]

    operations = [migrations.AddIndex("verification", models.Index(fields=["created_at"], name="verification_by_time"))]
