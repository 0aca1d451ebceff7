"""The web UI's pages and the console's screens, timed in a store that `ours.recall` has left runs in."""

from memdesk import Desk
from memdesk_store.service.opening import open_store
from memdesk_store.storage.host.home import Home
from memdesk_store.storage.store import Caller
from tests.benchmarks.scale.timing import p95, timed


def browse():
    """A screen is timed by the calls that fill it."""
    from tests.web.client import Client

    store = open_store(Home.locate())
    desk, browser = Desk(store), Client(Caller.person(store)).sign_in()

    def page(path, **query):
        browser.get(path, params=query).raise_for_status()

    runs = [run for run in desk.runs(limit=40) if run.subject]  # not the import's
    memories = [desk.why(run.id).memories[0].id for run in runs]
    views = {
        "overview page": [(page, "/")] * 5,
        "inbox page": [(page, "/inbox")] * len(runs),
        "memory page": [(page, f"/memories/{memory}") for memory in memories],
        "run page": [(page, f"/runs/{run.id}") for run in runs],
        "why page": [(lambda run: page("/why", output=run), run.id) for run in runs],
        "inbox screen": [(lambda _: (desk.pulse(), desk.groups(limit=100)), None)] * len(runs),
        "memory screen": [(desk.show, memory) for memory in memories],
        "run screen": [(desk.runs, run.id) for run in runs],
        "why screen": [(desk.why, run.id) for run in runs],
    }
    for calls in views.values():
        timed(*calls[0])  # templates and statements are compiled on first use
    return {name: p95([timed(*call) for call in calls]) for name, calls in views.items()}
