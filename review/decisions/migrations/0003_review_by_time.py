from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("decisions", "0002_comment_verdict")]

    operations = [migrations.AddIndex("review", models.Index(fields=["created_at"], name="review_by_time"))]
