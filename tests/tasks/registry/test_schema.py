"""Databases of an earlier or a later MLflow."""

import sqlite3
from contextlib import closing

import pytest
from registered import create_registry, unpack_workspace

from cwsflow.model.errors import FileError
from cwsflow.tasks.registry.client import ChampionRecord
from cwsflow.tasks.registry.locate import find_version


def dump_database(database):
    with closing(sqlite3.connect(database)) as connection:
        return list(connection.iterdump())


def test_an_older_database_is_unchanged_by_a_read_and_backed_up_before_a_write(tmp_path):
    unpack_workspace("mlflow-3.1", tmp_path)
    registry, initial_dump = (
        create_registry(tmp_path),
        dump_database(database := tmp_path / "mlflow.db"),
    )
    champion = find_version("fast", registry.workspace)
    assert champion.number == 2 and dump_database(database) == initial_dump

    assert registry.get_champion_record("fast") == ChampionRecord(
        2, references=(1,), previous_champions=(1,)
    )
    (backup,) = tmp_path.glob("mlflow.db.*.backup")
    assert dump_database(backup) == initial_dump != dump_database(database)
    assert (
        registry.get_or_create_run("fast", "key2", "/srv/workspace/models", {}) == champion.run_id
    )
    assert registry.client.get_run(champion.run_id).data.metrics == {"loss": 0.25}
    assert (
        registry.roll_back_champion("fast") == find_version("fast", registry.workspace) != champion
    )


@pytest.mark.parametrize(
    ("statement", "message"),
    {
        "UPDATE alembic_version SET version_num = 'ffffffffffff'": "a newer MLflow",
        "DROP TABLE experiments": "cannot use the registry",  # the migration fails partway
    }.items(),
)
def test_a_failed_migration_leaves_the_database_unchanged(tmp_path, statement, message):
    unpack_workspace("mlflow-3.1", tmp_path)
    with closing(sqlite3.connect(database := tmp_path / "mlflow.db")) as connection:
        connection.executescript(statement)
    initial_dump = dump_database(database)
    with pytest.raises(FileError, match=message):
        create_registry(tmp_path).open_database()
    assert dump_database(database) == initial_dump
