"""Behind a real nginx, with TLS, under a sub-path, as docs/guides/server.md sets it up."""

import re
import ssl
import subprocess
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial
from html import unescape
from urllib.parse import urljoin

import httpx2
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from memdesk import Desk
from memdesk_web.server import listen
from memdesk_web.settings import Settings
from tests.manual import example
from tests.programs import require
from tests.server import running
from tests.support import ALICE, propose, remember

pytestmark = pytest.mark.slow

FOLLOWED = ("href", "src", "hx-get")
CONFIG = """
daemon off; pid {folder}/pid; error_log {folder}/errors;
user root;  # ignored unless root runs the tests, whose worker could otherwise not write to the folder
events {{}}
http {{
    client_body_temp_path {folder}; proxy_temp_path {folder}; fastcgi_temp_path {folder};
    uwsgi_temp_path {folder}; scgi_temp_path {folder}; access_log {folder}/access;
    server {{
        listen 127.0.0.1:{port} ssl;
        ssl_certificate {folder}/cert.pem; ssl_certificate_key {folder}/key.pem;
        {location}
    }}
}}
"""


def certify(folder):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=localhost")
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    (folder / "cert.pem").write_bytes(certificate.public_bytes(pem))
    (folder / "key.pem").write_bytes(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain))


@pytest.fixture
def listener():
    with listen(0) as listening:
        yield listening


@contextmanager
def nginx(folder, listener, upstream):
    """It inherits the listening socket, so no other process can take the port while it starts."""
    location = example("docs/guides/server.md", "nginx").replace("http://127.0.0.1:8321", upstream)
    port, inherited = listener.getsockname()[1], listener.fileno()
    (folder / "nginx.conf").write_text(CONFIG.format(folder=folder, port=port, location=location))
    command = [require("nginx"), "-e", folder / "errors", "-c", folder / "nginx.conf"]
    listener.setblocking(False)
    with subprocess.Popen(command, pass_fds=[inherited], env={"NGINX": f"{inherited};"}) as process:
        try:
            yield
        finally:
            process.terminate()


@pytest.mark.parametrize("strips", [False, True], ids=["passing the sub-path on", "stripping it"])
def test_every_page_fragment_and_call_works_under_a_sub_path(
    caller, desk, listener, tmp_path, monkeypatch, strips
):
    remember(desk, "Likes tea")
    waiting = propose(desk, "Likes jazz")
    with desk.run("ticket-2", subject=ALICE) as run:
        run.recall("tea")
        run.output("Here is your tea.")
    public = f"https://localhost:{listener.getsockname()[1]}/memdesk"
    certify(tmp_path)
    trust = ssl.create_default_context(cafile=tmp_path / "cert.pem")
    monkeypatch.setattr(httpx2, "Client", partial(httpx2.Client, verify=trust))

    with running(caller, Settings(url=public)) as (server, _):
        upstream = f"http://127.0.0.1:{server.access.port}{'/' * strips}"
        with (
            nginx(tmp_path, listener, upstream),
            httpx2.Client(trust_env=False, follow_redirects=True) as browser,
        ):
            token = desk.create_token("Ravi", "admin").token
            signed_in = browser.post(f"{public}/sign-in", data={"token": token})
            assert re.search(r"Path=/memdesk;.*Secure", signed_in.history[0].headers["set-cookie"])

            pages, unseen = {}, [str(signed_in.url)]
            while unseen:
                address = unseen.pop()
                kind = re.sub(r"\b[a-z][0-9a-z]{11}\b|=[^&]*|\d+", "", address)
                if kind not in pages:
                    assert address.startswith(f"{public}/")
                    pages[kind] = page = browser.get(address)
                    assert page.is_success, address
                    is_page = page.headers.get("content-type", "").startswith("text/html")
                    found = re.findall(
                        r'\b(href|src|hx-get|hx-post|action)="([^"#]+)', page.text if is_page else ""
                    )
                    assert [path for _, path in found if not path.startswith(("/memdesk/", "?"))] == []
                    unseen += [urljoin(address, unescape(path)) for how, path in found if how in FOLLOWED]
            assert len(pages) > 15

            csrf = re.search(r'name="csrf" value="(\w+)"', browser.get(f"{public}/inbox").text)[1]
            decided = browser.post(f"{public}/memories/{waiting.ref}/approve", data={"csrf": csrf})
            assert (decided.status_code, desk.show(waiting.id).state) == (200, "active")
            assert len(Desk(public, token=token).list(subject=ALICE)) == 2
    assert "alice" not in (tmp_path / "access").read_text()
