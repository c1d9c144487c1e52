import django.db.models.deletion
from django.db import migrations, models

import patchdiff.database


class Migration(migrations.Migration):
    dependencies = [
        ("changes", "0003_plan"),
    ]

    operations = [
        migrations.AddField(
            model_name="change",
            name="parent",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.PROTECT, related_name="children", to="changes.change"
            ),
        ),
        migrations.AddField(
            model_name="change",
            name="reverts",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.PROTECT, related_name="reverted_by", to="changes.change"
            ),
        ),
        migrations.AddField(
            model_name="revision",
            name="carried_from",
            field=patchdiff.database.JSONText(default=list),
        ),
    ]
