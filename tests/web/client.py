"""The site without a browser."""

from html.parser import HTMLParser

from fastapi.testclient import TestClient

from memdesk_web.access import Access
from memdesk_web.app import create_app
from memdesk_web.settings import Settings

FRAGMENT = {"HX-Request": "true", "HX-Request-Type": "partial"}


class Client(TestClient):
    def __init__(self, caller, port=8000, settings=None, **options):
        self.access = Access(caller, port, settings or Settings())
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


class Page(HTMLParser):
    """A response as a person meets it: words, links and hidden fields."""

    def __init__(self, response):
        super().__init__()
        self.response, self.status, self.html = response, response.status_code, response.text
        self.links, self.actions, self.hidden, self.next = [], [], {}, None
        self._words = []
        self.feed(response.text)
        self.text = " ".join("".join(self._words).split())

    def handle_data(self, data):
        self._words.append(data)

    def handle_starttag(self, tag, attrs):
        given = dict(attrs)
        if tag == "a":
            self.links.append(given["href"])
        if tag == "form":
            self.actions.append(given["action"])
        if given.get("rel") == "next":
            self.next = given["href"]
        if given.get("type") == "hidden":
            self.hidden[given["name"]] = given["value"]
