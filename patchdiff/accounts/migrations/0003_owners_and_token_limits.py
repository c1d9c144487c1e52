import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("accounts", "0002_initial")]

    operations = [
        migrations.AddField(
            model_name="account",
            name="owner",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="agents",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(model_name="token", name="label", field=models.TextField(default="")),
        migrations.AddField(model_name="token", name="edit_only", field=models.BooleanField(default=False)),
        migrations.AddField(model_name="token", name="expires_at", field=models.DateTimeField(null=True)),
        migrations.AddField(model_name="token", name="revoked_at", field=models.DateTimeField(null=True)),
    ]
