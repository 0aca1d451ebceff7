"""A throw-away PostgreSQL server that listens only on a socket in its own folder."""

import os
import resource
import secrets
import shutil
import subprocess
import tempfile
import time
from contextlib import closing
from functools import partial
from pathlib import Path
from urllib.parse import quote

import psycopg

from memdesk_store.storage.db import engine
from memdesk_store.storage.host.address import Address
from tests import programs

# Defaults that the store must not depend on, and settings for speed.
SETTINGS = """
timezone = 'Pacific/Kiritimati'
datestyle = 'German'
synchronous_commit = off
fsync = off
autovacuum = off
shared_buffers = 32MB
wal_writer_delay = 10s
max_wal_size = 32MB
min_wal_size = 4MB
"""
PASSWORD = "fictional-password"
# Changes whenever a table, a trigger or the revision does.
SHAPE = """
SELECT array(
    SELECT oid::text FROM pg_class WHERE relnamespace = 'public'::regnamespace
    UNION SELECT oid::text FROM pg_trigger UNION SELECT xmin::text FROM alembic_version ORDER BY 1
)
"""
EMPTY = """
DO $$ DECLARE name text; BEGIN
    SET LOCAL session_replication_role = replica;
    FOR name IN SELECT tablename FROM pg_tables WHERE schemaname = 'public' AND tablename <> 'alembic_version'
    LOOP EXECUTE format('DELETE FROM %I', name); END LOOP;
END $$
"""


class Postgres:
    """The store's role owns the databases `data` and `keys`, and is no superuser.

    A third database, `tables`, is the template for `data`.
    """

    def __init__(self, within=None, *, as_it_comes=False):
        """`as_it_comes` keeps PostgreSQL's own settings, for a benchmark."""
        self._programs = Path(programs.require("initdb")).resolve().parent
        self._user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        self.folder = Path(tempfile.mkdtemp(prefix="memdesk-pg-", dir=within or "/tmp"))
        if self._user:
            shutil.chown(self.folder, self._user)
        self.files = self.folder / "cluster"
        self._shape, self._is_durable = None, as_it_comes
        self._sessions = {}
        danish = ("--locale-provider=icu", "--icu-locale=da")
        options = ("--locale=C", "--encoding=UTF8", *(() if as_it_comes else (*danish, "--wal-segsize=1")))
        self.run("initdb", self.files, "-U", "admin", "-A", "trust", "--no-sync", *options)
        with (self.files / "postgresql.conf").open("a") as settings:
            settings.write("" if as_it_comes else SETTINGS)
            settings.write(f"listen_addresses = ''\nunix_socket_directories = '{self.folder}'\n")
        self.start()
        self.sql("postgres", f"CREATE ROLE memdesk LOGIN PASSWORD '{PASSWORD}'")
        self.create("data", "keys", "tables")
        with engine.connected(Address.parse(self.url("tables"), "")) as template:
            engine.migrate(template)

    def run(self, program, *arguments, **options):
        command = [self._programs / program, *arguments]
        done = subprocess.run(
            command, user=self._user, cwd=self.folder, capture_output=True, text=True, **options
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def start(self, largest_file=None):
        """With `largest_file`, a table that reaches so many bytes fails to grow, as on a full disk."""
        log = self.folder / "log"
        log.unlink(missing_ok=True)
        limit = largest_file and partial(
            resource.setrlimit, resource.RLIMIT_FSIZE, (largest_file, largest_file)
        )
        self.run("pg_ctl", "start", "-D", self.files, "-l", log, "-t", "300", preexec_fn=limit)

    def crash(self):
        """Stop with no checkpoint, so that the next start must recover from the write-ahead log."""
        self.run("pg_ctl", "stop", "-D", self.files, "-m", "immediate")

    def close(self):
        for session in self._sessions.values():
            session.close()
        if (self.files / "postmaster.pid").exists():
            self.crash()
        shutil.rmtree(self.folder)

    def url(self, database, user="memdesk"):
        return f"postgresql://{user}:{PASSWORD}@/{database}?host={quote(str(self.folder), safe='/')}"

    def environment(self):
        return {
            "MEMDESK_DATABASE_URL": self.url("data"),
            "MEMDESK_KEYS": self.url("keys"),
            "MEMDESK_MASTER_KEY": secrets.token_hex(32),
        }

    def create(self, *databases):
        for name in databases:
            self.sql(
                "postgres", f"DROP DATABASE IF EXISTS {name} (FORCE)", f"CREATE DATABASE {name} OWNER memdesk"
            )

    def copy(self, source, copy):
        """Replace the database `copy` with one that is like `source`, which must not be in use."""
        if session := self._sessions.pop(source, None):
            session.close()
        self._tidy(
            "postgres",
            f"DROP DATABASE IF EXISTS {copy} (FORCE)",
            f"CREATE DATABASE {copy} OWNER memdesk TEMPLATE {source} STRATEGY file_copy",
        )

    def sql(self, database, *statements):
        return execute(self.url(database, "admin"), *statements)

    def _tidy(self, database, *statements):
        """Like `sql`, on a connection that is kept: making one costs more than clearing a store away."""
        try:
            self._sessions[database].execute("")
        except (KeyError, psycopg.OperationalError):  # none yet, or a crash has ended it
            self._sessions[database] = psycopg.connect(self.url(database, "admin"), autocommit=True)
        return _last_rows(self._sessions[database], statements)

    def wipe(self, database):
        self._tidy(database, "DROP SCHEMA public CASCADE; CREATE SCHEMA public AUTHORIZATION memdesk")

    def dump(self, database):
        file = self.folder / "dump.sql"
        self.run("pg_dump", "--clean", "--if-exists", "--file", file, self.url(database))
        return file

    def load(self, database, dump):
        self.run("psql", "--no-psqlrc", "--set", "ON_ERROR_STOP=1", "--file", dump, self.url(database))

    def files_of(self, *databases):
        """Their tables' files, and the write-ahead log."""
        found = self.sql(
            "postgres", f"SELECT oid FROM pg_database WHERE datname = ANY(ARRAY{list(databases)})"
        )
        folders = [self.files / "pg_wal", *(self.files / "base" / str(oid) for (oid,) in found)]
        return [path for folder in folders for path in folder.iterdir() if path.is_file()]

    def disconnect(self, *databases):
        others = f"FROM pg_stat_activity WHERE usename = 'memdesk' AND datname = ANY(ARRAY{list(databases)})"
        while self._tidy("postgres", f"SELECT pg_terminate_backend(pid) {others}"):
            time.sleep(0.005)

    def reset(self, *, durable=False):
        """Leave no store. Deleting its rows costs a small fraction of making the tables again."""
        self.disconnect("data", "keys")
        if durable != self._is_durable:
            self.set_fsync(durable)
        self.wipe("keys")
        try:
            is_intact = self._tidy("data", EMPTY, SHAPE) == self._shape
        except psycopg.Error:
            is_intact = False
        if not is_intact:
            self.copy("tables", "data")
            self._shape = self._tidy("data", SHAPE)

    def set_fsync(self, durable):
        self._is_durable, wanted = durable, "on" if durable else "off"
        self.sql("postgres", f"ALTER SYSTEM SET fsync = {wanted}", "SELECT pg_reload_conf()")
        while self.sql("postgres", "SHOW fsync") != [(wanted,)]:
            time.sleep(0.01)


def execute(url, *statements):
    """Returns the last statement's rows."""
    with closing(psycopg.connect(url, autocommit=True, options="-c DateStyle=ISO")) as connection:
        return _last_rows(connection, statements)


def _last_rows(connection, statements):
    cursor = [connection.execute(statement) for statement in statements][-1]
    return cursor.fetchall() if cursor.description else []
