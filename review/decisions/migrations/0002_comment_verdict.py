from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("decisions", "0001_initial"),
    ]

    operations = [
        migrations.AlterField(
            model_name="review",
            name="verdict",
            field=models.TextField(
                choices=[
                    ("approve", "Approve"),
                    ("request_changes", "Request Changes"),
                    ("reject", "Reject"),
                    ("comment", "Comment"),
                ]
            ),
        ),
    ]
