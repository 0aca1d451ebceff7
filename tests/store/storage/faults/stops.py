"""Stopping a piece of work at each of its commits and sync points, by a kill and by an error.

The points are found by doing the work once, and noting each real commit, `fsync` and rename. A test prepares
a store, closes it, and calls the fixture `stop_everywhere`, which is `Stops.everywhere`.
"""

import errno
import os
import re
import shutil
import signal
import sqlite3
import traceback
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from unittest.mock import patch

import psycopg
from sqlalchemy.engine.default import DefaultDialect

from memdesk import Desk, MemdeskError
from memdesk_store.storage.db import forking
from tests.store.storage.faults.children import Child

DATABASES = ("data", "keys")


@dataclass
class Stop:
    """One way to stop the work."""

    number: int  # of the point, counted from 0
    point: str  # such as "fsync slots"
    by: str  # "kill" or "error"
    when: str  # "before" or "after" the point took effect; an error after it is an answer that got lost
    error: MemdeskError | None = None  # what the work raised

    def __str__(self):
        return f"{self.by} {self.when} point {self.number} ({self.point})"


class Points:
    """Notes the points that this process passes. While it is armed with a `Stop`, it stops there."""

    def __init__(self):
        self.passed, self._stop, self._is_armed = [], None, False

    @contextmanager
    def armed(self, stop):
        """An error lasts until the block ends, as a full disk does: every later point fails too."""
        self.passed, self._stop, self._is_armed = [], stop, True
        try:
            yield
        finally:
            self._is_armed = False

    def _pass(self, name, act, error):
        if not self._is_armed:
            return act()
        number, stop = len(self.passed), self._stop
        self.passed.append(name)
        if stop is None or number < stop.number:
            return act()
        if (number, stop.when) == (stop.number, "after"):
            act()
        if stop.by == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        raise error()

    @contextmanager
    def watching(self, *, statements=False):
        """Put these points in front of the system's and the drivers' own functions.

        With `statements`, each statement that SQLAlchemy sends is a point too, unless it only reads.
        """
        point, fsync, rename = self._pass, os.fsync, os.replace
        commit, execute = psycopg.Connection.commit, psycopg.Connection.execute
        end_block, send = psycopg.Transaction.__exit__, DefaultDialect.do_execute
        disk_full = partial(OSError, errno.ENOSPC, os.strerror(errno.ENOSPC))
        database_full = partial(sqlite3.OperationalError, "database or disk is full")

        class SQLite(forking.Connection):
            def commit(self):
                def rolled_back():  # as SQLite does when a commit finds the disk full
                    self.rollback()
                    return database_full()

                point("commit SQLite", super().commit, rolled_back)

            def backup(self, target):
                point("copy SQLite", partial(super().backup, target), database_full)

        def on_postgres(connection, act):
            def restart():
                connection.close()
                return psycopg.OperationalError("server closed the connection unexpectedly")

            return point(f"commit PostgreSQL {connection.info.dbname}", act, restart)

        def on_execute(connection, query, *values, **options):
            act = partial(execute, connection, query, *values, **options)
            is_alone = connection.autocommit and connection.info.transaction_status.name == "IDLE"
            is_change = re.match(r"\s*(INSERT|UPDATE|DELETE)", str(query))
            return on_postgres(connection, act) if is_alone and is_change else act()

        def on_end_of_block(block, *raised):
            act = partial(end_block, block, *raised)
            return act() if raised[0] or block.savepoint_name else on_postgres(block.connection, act)

        def on_statement(dialect, cursor, statement, *rest):
            act = partial(send, dialect, cursor, statement, *rest)
            if not statements or re.match(r"\s*(SELECT|PRAGMA|SET|SHOW)", statement, re.IGNORECASE):
                return act()
            error = database_full if dialect.name == "sqlite" else psycopg.errors.DiskFull
            return point(" ".join(statement.split()[:3]), act, error)

        def on_fsync(descriptor):
            name = Path(f"/proc/self/fd/{descriptor}").readlink().name
            point(f"fsync {name}", partial(fsync, descriptor), disk_full)

        def on_rename(old, new, **options):
            point(f"rename to {Path(new).name}", partial(rename, old, new, **options), disk_full)

        with ExitStack() as patches:
            for owner, name, watched in (
                (os, "fsync", on_fsync),
                (os, "replace", on_rename),
                (sqlite3, "connect", partial(sqlite3.connect, factory=SQLite)),
                (forking, "Connection", SQLite),
                (psycopg.Connection, "commit", lambda own: on_postgres(own, partial(commit, own))),
                (psycopg.Connection, "execute", on_execute),
                (psycopg.Transaction, "__exit__", on_end_of_block),
                (DefaultDialect, "do_execute", on_statement),
            ):
                patches.enter_context(patch.object(owner, name, watched))
            yield self


class Stops:
    """Stops work on the store that the environment names. `folders` hold every file that it may change."""

    def __init__(self, folders, spare, postgres, *, thorough):
        self._folders, self._spare, self._postgres, self._thorough = folders, spare, postgres, thorough

    def everywhere(self, work, check, *, opened=Desk, while_failing=None, one_in=1, statements=False):
        """For each stop: put the files and databases back, stop `work(desk)`, and call `check(desk, stop)`.

        `opened()` gives the desk. After a kill, `check` gets a new one. After an error it gets the one that
        failed, once the fault has passed; `while_failing(desk, stop)` is called before that. Fails with a
        list of every stop that was not survived, and otherwise returns the stops. Of work that has many
        points, a short run takes only `one_in` so many stops; an odd number takes kills and errors alike.
        """
        self._save()
        failures = []
        with Points().watching(statements=statements) as points:
            with opened() as desk, points.armed(None):
                work(desk)
            stops = self._chosen(points.passed, one_in)
            assert stops, "The work neither commits nor syncs."
            for stop in stops:
                self._put_back()
                try:
                    if stop.by == "kill":
                        _kill(points, stop, opened, work)
                    with opened() as desk:
                        if stop.by == "error":
                            _fail(points, stop, desk, work, while_failing)
                        check(desk, stop)
                except Exception as error:
                    failures.append((stop, error))
        print(f"{len(stops)} stops at {len({stop.number for stop in stops})} points")
        if failures:
            lines = [f"{stop}: {_summary(error)}" for stop, error in failures]
            heading = f"{len(failures)} of {len(stops)} stops were not survived:"
            raise AssertionError("\n".join([heading, *lines])) from failures[0][1]
        return stops

    def _chosen(self, points, one_in):
        """A short run stops in two of the four ways. On PostgreSQL it takes only every fifth such stop."""
        ways = [("kill", "after"), ("error", "before"), ("kill", "before"), ("error", "after")]
        stops = [
            Stop(number, point, *way)
            for number, point in enumerate(points)
            for way in (ways if self._thorough else ways[:2])
        ]
        step = 1 if self._thorough else one_in * (5 if self._postgres else 1)
        return stops[step // 2 :: step]

    def _save(self):
        for number, folder in enumerate(self._folders):
            _copy_folder(folder, self._spare / str(number))
        for name in DATABASES if self._postgres else ():
            self._postgres.copy(name, f"saved_{name}")

    def _put_back(self):
        for number, folder in enumerate(self._folders):
            _copy_folder(self._spare / str(number), folder)
        for name in DATABASES if self._postgres else ():
            self._postgres.copy(f"saved_{name}", name)


def _kill(points, stop, opened, work):
    def until_killed(_say):
        with opened() as desk, points.armed(stop):
            work(desk)

    _, was_killed = Child(until_killed).finish()
    assert was_killed, "The work did not reach this point again."


def _fail(points, stop, desk, work, while_failing):
    with points.armed(stop):
        try:
            work(desk)
        except MemdeskError as error:
            stop.error = error
        assert len(points.passed) > stop.number, "The work did not reach this point again."
        if while_failing:
            while_failing(desk, stop)


def _copy_folder(source, copy):
    with suppress(FileNotFoundError):
        shutil.rmtree(copy)
    shutil.copytree(source, copy, symlinks=True)


def _summary(error):
    where = traceback.extract_tb(error.__traceback__)[-1]
    return f"{where.name}, line {where.lineno}: {next(iter(str(error).splitlines()), repr(error))[:160]}"
