from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("verify", "0003_coverage_and_selection"),
    ]

    operations = [
        migrations.AddField(
            model_name="verification",
            name="outages",
            field=models.IntegerField(db_default=0),
        ),
    ]
