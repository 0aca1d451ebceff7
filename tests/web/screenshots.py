"""Remakes the web pictures in docs/screenshots from the demo. `make screenshots` runs it."""

from memdesk import Desk
from memdesk_console.demo import demo_store
from memdesk_console.demo.story import CLEO
from memdesk_store.storage.store import Caller
from tests.support import ROOT
from tests.web.harness import address_of, browser_page, running_site

FOLDER = ROOT / "docs" / "screenshots"
SCREEN = {"viewport": {"width": 1280, "height": 760}, "device_scale_factor": 1.5}


def main():
    FOLDER.mkdir(exist_ok=True)
    with (
        demo_store() as store,
        running_site(Caller.person(store, "demo-reviewer")) as link,
        browser_page(**SCREEN) as page,
    ):
        desk = Desk(store)
        [edit] = [memory for memory in desk.inbox() if memory.replaces]
        rule = desk.why("ticket-107").memories[0]

        def picture(name, path=None):
            if path:
                page.goto(address_of(link) + path)
            page.screenshot(path=FOLDER / f"web-{name}.png")

        page.goto(link)
        picture("overview", "/")
        picture("inbox", f"/inbox?at={edit.id}")
        picture("why", "/why?output=ticket-107")
        page.emulate_media(color_scheme="dark")
        picture("lineage", f"/memories/{rule.id}#lineage")
        page.emulate_media(color_scheme="light")
        page.goto(address_of(link) + "/erase")
        page.get_by_label("Id", exact=True).fill(CLEO)
        with page.expect_navigation():
            page.keyboard.press("Enter")
        picture("erase")


if __name__ == "__main__":
    main()
