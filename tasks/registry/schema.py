"""Migrate MLflow's SQLite database to the schema of the installed MLflow."""

import shutil
import sqlite3
import tempfile
from contextlib import closing
from functools import cache, lru_cache
from importlib.resources import files
from pathlib import Path

from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import NullPool, create_engine

from ...model.errors import FileError
from ...model.files.access import path_exists
from .index import get_database_signature

_COPY_FILENAME = "mlflow.db"
_BUSY_TIMEOUT_SECONDS = 30


def is_schema_current(database: Path) -> bool:
    revision, known_revisions = _read_revision(database), _list_known_revisions()
    if revision is not None and revision not in known_revisions:
        raise FileError(database, None, "a newer MLflow wrote this registry: upgrade MLflow here")
    return revision == known_revisions[0]


def migrate_database(database: Path) -> None:
    """Create or upgrade `database` in one transaction, so that a failure leaves it unchanged."""
    if is_schema_current(database):  # another process has migrated it
        return
    if revision := _read_revision(database):
        backup = database.with_name(f"{database.name}.{revision}.backup")
        _copy_database(database, backup)
        shutil.copymode(database, backup)
    database.parent.mkdir(parents=True, exist_ok=True)
    if path_exists(database):
        _copy_database(create_migrated_copy(database), database)
    else:
        _copy_database(Path(_create_empty_database().name, _COPY_FILENAME), database)


def create_migrated_copy(database: Path) -> Path:
    """Return a migrated temporary copy, which a client without write permission can read."""
    signature = get_database_signature(database) or object()  # without one, bypass the cache
    return Path(_migrate_once_per_signature(database, signature).name) / _COPY_FILENAME


@cache
def _create_empty_database() -> tempfile.TemporaryDirectory[str]:
    """Applying every migration takes seconds, so all new workspaces of a process share one copy."""
    return _migrate_in_temporary_directory(None)


@lru_cache(maxsize=2)
def _migrate_once_per_signature(
    database: Path, signature: object
) -> tempfile.TemporaryDirectory[str]:
    return _migrate_in_temporary_directory(database)


def _migrate_in_temporary_directory(database: Path | None) -> tempfile.TemporaryDirectory[str]:
    from mlflow.db import commands

    directory = tempfile.TemporaryDirectory(prefix="cwsflow-")
    copy_path = Path(directory.name) / _COPY_FILENAME
    if database and path_exists(database):
        _copy_database(database, copy_path)
    commands.main(["upgrade", f"sqlite:///{copy_path}"], standalone_mode=False)
    return directory


def _copy_database(source: Path, target: Path) -> None:
    with (
        closing(_open_connection(source)) as source_connection,
        closing(sqlite3.connect(target, timeout=_BUSY_TIMEOUT_SECONDS)) as target_connection,
    ):
        source_connection.backup(target_connection)


def _open_connection(database: Path) -> sqlite3.Connection:
    # mode=ro cannot roll back a killed writer's journal, and mode=rw also opens a read-only file.
    return sqlite3.connect(f"{database.as_uri()}?mode=rw", timeout=_BUSY_TIMEOUT_SECONDS, uri=True)


def _read_revision(database: Path) -> str | None:
    if not path_exists(database):
        return None
    # SQLite's own error does not mention permissions. This call raises one that does.
    get_database_signature(database)
    engine = create_engine(
        "sqlite://", creator=lambda: _open_connection(database), poolclass=NullPool
    )
    with engine.connect() as connection:
        return MigrationContext.configure(connection).get_current_revision()


@cache
def _list_known_revisions() -> list[str]:
    """Return the installed MLflow's schema revisions, newest first."""
    scripts = ScriptDirectory(str(files("mlflow.store.db_migrations")))
    return [script.revision for script in scripts.walk_revisions()]
