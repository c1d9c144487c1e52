from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("changes", "0005_connection")]

    operations = [migrations.AddIndex("change", models.Index(fields=["created_at"], name="change_by_time"))]
