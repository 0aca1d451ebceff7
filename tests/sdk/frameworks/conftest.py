import pytest

from tests.manual import example


@pytest.fixture(autouse=True)
def _offline(monkeypatch):
    """Nothing is traced to a vendor, whatever the machine's settings say."""
    for name in ("LANGSMITH_TRACING", "LANGSMITH_TRACING_V2", "LANGCHAIN_TRACING_V2"):
        monkeypatch.setenv(name, "false")
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(params=["local", "with an agent's token"])
def agents_desk(request, desk):
    if request.param == "local":
        yield desk
        return
    with request.getfixturevalue("server").desk("agent", projects=["travel"]) as remote:
        yield remote


@pytest.fixture
def run_example(capsys):
    """Runs a page's example, and checks that it prints what its last comment says."""

    def run(page):
        code, names = example(page, "python"), {}
        exec(code, names)
        names["desk"].close()
        assert capsys.readouterr().out == code.rpartition("# ")[2]

    return run
