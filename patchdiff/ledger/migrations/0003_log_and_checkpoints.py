import uuid

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

from patchdiff.database import append_only


class Migration(migrations.Migration):
    dependencies = [
        ("ledger", "0002_storage"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Checkpoint",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.IntegerField()),
                ("layer", models.TextField(default="")),
                ("through", models.BigIntegerField()),
                ("base", models.TextField()),
                ("snapshot", models.TextField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
        ),
        migrations.CreateModel(
            name="Observation",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("path", models.TextField()),
                ("version", models.IntegerField()),
                ("blob", models.TextField()),
                ("scopes", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="Purged",
            fields=[
                ("sha256", models.TextField(primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
        ),
        migrations.AddField(
            model_name="blob",
            name="transient",
            field=models.BooleanField(db_default=False),
        ),
        migrations.AddField(
            model_name="overlay",
            name="compacted",
            field=models.IntegerField(db_default=0),
        ),
        migrations.AddField(
            model_name="transaction",
            name="capability",
            field=models.TextField(default=""),
        ),
        migrations.AddField(
            model_name="transaction",
            name="model_requested",
            field=models.TextField(default=""),
        ),
        migrations.AddField(
            model_name="transaction",
            name="model_served",
            field=models.TextField(default=""),
        ),
        migrations.AddField(
            model_name="transaction",
            name="outcome",
            field=models.TextField(default=""),
        ),
        migrations.AddField(
            model_name="transaction",
            name="parent",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="ledger.transaction",
            ),
        ),
        migrations.AddField(
            model_name="transaction",
            name="request_digest",
            field=models.TextField(default=""),
        ),
        migrations.AddField(
            model_name="transaction",
            name="request_key",
            field=models.TextField(null=True),
        ),
        migrations.AddField(
            model_name="transaction",
            name="undoes",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="ledger.transaction",
            ),
        ),
        migrations.AlterField(
            model_name="transaction",
            name="actor",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AlterField(
            model_name="transaction",
            name="overlay",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="transactions",
                to="ledger.overlay",
            ),
        ),
        migrations.AddIndex(
            model_name="transaction",
            index=models.Index(fields=["overlay", "id"], name="transaction_in_overlay"),
        ),
        migrations.AddConstraint(
            model_name="transaction",
            constraint=models.UniqueConstraint(
                condition=models.Q(("request_key__isnull", False)),
                fields=("overlay", "actor", "request_key"),
                name="request_key_once",
            ),
        ),
        migrations.AddField(
            model_name="checkpoint",
            name="actor",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="checkpoint",
            name="overlay",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="checkpoints",
                to="ledger.overlay",
            ),
        ),
        migrations.AddField(
            model_name="observation",
            name="overlay",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="observations",
                to="ledger.overlay",
            ),
        ),
        migrations.AddConstraint(
            model_name="checkpoint",
            constraint=models.UniqueConstraint(fields=("overlay", "number"), name="checkpoint_number_in_overlay"),
        ),
        append_only("ledger_checkpoint"),
        append_only("ledger_purged"),
    ]
