import django.db.models.deletion
from django.db import migrations, models

import patchdiff.database


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("verify", "0003_coverage_and_selection"),
    ]

    operations = [
        migrations.CreateModel(
            name="StoredProof",
            fields=[
                (
                    "verification",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="proof",
                        serialize=False,
                        to="verify.verification",
                    ),
                ),
                ("proven", models.IntegerField()),
                ("capabilities", models.IntegerField()),
                ("document", patchdiff.database.JSONText()),
            ],
        ),
    ]
