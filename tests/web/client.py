"""The site without a browser."""

import re
from html.parser import HTMLParser

from fastapi.testclient import TestClient

from memdesk_web.access import Authenticator
from memdesk_web.app import create_app
from memdesk_web.settings import Settings

FRAGMENT = {"HX-Request": "true", "HX-Request-Type": "partial"}


class Client(TestClient):
    def __init__(self, caller, port=8000, settings=None, **options):
        self.access = Authenticator(caller, port, settings or Settings())
        super().__init__(create_app(self.access), base_url=f"http://127.0.0.1:{port}", **options)

    @property
    def csrf(self):
        return self.access.csrf(self.cookies.get(self.access.cookie) or "")

    def sign_in(self):
        self.get(self.access.sign_in_path)
        return self

    def open(self, path, **query):
        return Page(self.get(path, params=query or None))

    def submit(self, path, fields=None, headers=None):
        return Page(self.post(path, data={"csrf": self.csrf} | (fields or {}), headers=headers))

    def fill(self, form, **typed):
        """Fill in and send a form that a page held."""
        action, hidden = form
        return self.submit(action, hidden | typed)

    def upload(self, path, name, data, **fields):
        return Page(self.post(path, data={"csrf": self.csrf} | fields, files={"file": (name, data)}))


class Page(HTMLParser):
    """A response as a person meets it: words, links, and each form's address and hidden fields."""

    def __init__(self, response):
        super().__init__()
        self.response, self.status, self.html = response, response.status_code, response.text
        self.links, self.forms, self.next = [], [], None
        self._words = []
        self.feed(response.text)
        self.text = " ".join("".join(self._words).split())

    @property
    def actions(self):
        """The paths that its forms post to."""
        return [action.partition("?")[0] for action, _ in self.forms]

    def form(self, ending, **fields):
        """The first form that posts to such a path, with these hidden fields."""
        return next(
            (action, hidden)
            for action, hidden in self.forms
            if action.partition("?")[0].endswith(ending) and fields.items() <= hidden.items()
        )

    def handle_data(self, data):
        self._words.append(data)

    def handle_starttag(self, tag, attrs):
        given = dict(attrs)
        if tag == "a":
            self.links.append(given["href"])
        if tag == "form":
            self._hidden = {}
            if given.get("method") == "post":
                self.forms.append((given["action"], self._hidden))
        if given.get("rel") == "next":
            self.next = given["href"]
        if given.get("type") == "hidden":
            self._hidden[given["name"]] = given["value"]


def crawl(client, start="/"):
    """One page of each kind that links lead to, by address."""
    waiting, seen, pages = [start], set(), {}
    while waiting:
        address = waiting.pop(0).partition("#")[0]
        kind = re.sub(r"\b[a-z][0-9a-z]{11}\b|=[^&]*|\d+", "", address)
        if address and kind not in seen and kind.count("&") < 2:
            seen.add(kind)
            response = client.get(address)
            assert response.status_code == 200, address
            if response.headers["content-type"].startswith("text/html"):
                pages[address] = Page(response)
                waiting += pages[address].links
    return pages
