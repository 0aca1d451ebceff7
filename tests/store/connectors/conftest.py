import pytest
import sqlalchemy as sa

from memdesk_store.storage.db.prepared import Prepared


@pytest.fixture
def statements(monkeypatch):
    """Each call of the driver, be it for one row or for many."""
    sent = []

    def counting(run):
        def counted(self, connection, values):
            sent.append(self)
            return run(self, connection, values)

        return counted

    def executed(_connection, statement, *_):
        sent.append(statement)

    monkeypatch.setattr(Prepared, "run", counting(Prepared.run))
    monkeypatch.setattr(Prepared, "run_each", counting(Prepared.run_each))
    sa.event.listen(sa.Engine, "before_execute", executed)
    yield sent
    sa.event.remove(sa.Engine, "before_execute", executed)
