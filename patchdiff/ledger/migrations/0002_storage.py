from django.db import migrations

from patchdiff.database import append_only


class Migration(migrations.Migration):
    dependencies = [("ledger", "0001_initial")]

    operations = [
        append_only("ledger_transaction"),
        append_only("ledger_targetversion"),
        # lz4 stores a large repository several times faster than the default; some builds of PostgreSQL lack it.
        migrations.RunSQL(
            [
                """
                DO $$ BEGIN
                    ALTER TABLE ledger_blob ALTER COLUMN content SET COMPRESSION lz4;
                EXCEPTION WHEN feature_not_supported THEN NULL;
                END $$
                """
            ],
            migrations.RunSQL.noop,
        ),
    ]
