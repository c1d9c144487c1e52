from django.db import migrations
from pgmq.install import get_embedded_install_sql


def install_queue(apps, schema_editor):
    """As plain SQL: the pgmq extension would need files in PostgreSQL's own folders."""
    with schema_editor.connection.cursor() as cursor:
        cursor.execute("SELECT FROM pg_namespace WHERE nspname = 'pgmq'")
        if not cursor.rowcount:
            cursor.execute(get_embedded_install_sql())


class Migration(migrations.Migration):
    dependencies = [("server", "0001_initial")]

    operations = [migrations.RunPython(install_queue, migrations.RunPython.noop)]
