"""Migrations are applied in order, before a document is decoded."""

import pytest
from support.saved_files import VERSION_1_DIRECTORY

from explorer.core.jobs import run_to_completion
from explorer.project import archive, migrations
from explorer.project.archive import VERSION, read_project
from explorer.project.migrations import find_objects, migrate_document, register_migration


@pytest.fixture
def isolated_registry(monkeypatch):
    monkeypatch.setattr(migrations, "MIGRATIONS", dict(migrations.MIGRATIONS))


def test_every_older_version_has_a_migration():
    assert sorted(migrations.MIGRATIONS) == list(range(1, VERSION))


def test_migrate_document_applies_the_remaining_migrations_in_order(isolated_registry):
    def record_version(document):
        document["content"].append(document["version"])

    for source_version in (103, 102, 101, 100):
        register_migration(source_version)(record_version)
    document = {"version": 101, "content": []}
    migrate_document(document, 103)
    assert document == {"version": 103, "content": [101, 102]}


def test_register_migration_rejects_a_duplicate_version(isolated_registry):
    register_migration(100)(lambda document: None)
    with pytest.raises(ValueError, match="source_version=100 already has a migration"):
        register_migration(100)(lambda document: None)


def test_read_project_migrates_before_decoding(isolated_registry, monkeypatch):
    @register_migration(VERSION)
    def replace_view(document):
        for project in find_objects(document, "project"):
            project["view"] = "wl"

    monkeypatch.setattr(archive, "VERSION", VERSION + 1)
    assert run_to_completion(read_project(VERSION_1_DIRECTORY / "karate.hopscope")).view == "wl"
