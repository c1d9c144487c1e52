from django.db import migrations

import patchdiff.database


class Migration(migrations.Migration):
    dependencies = [("plans", "0001_initial")]

    operations = [migrations.AddField("storedassessment", "reasons", patchdiff.database.JSONText(default=list))]
