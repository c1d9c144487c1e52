from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("index", "0002_coverage")]

    operations = [migrations.AddField(model_name="update", name="version", field=models.IntegerField(default=0))]
