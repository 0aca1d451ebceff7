import httpx2
import pytest


@pytest.fixture
def http(server):
    """`http(role)` is a plain HTTP client with a new token."""
    clients = []

    def client(role="admin", token=None, **options):
        headers = {"Authorization": f"Bearer {token or server.token(role, **options)}"} if role else {}
        clients.append(
            httpx2.Client(base_url=f"{server.url}/api/v1", headers=headers, trust_env=False, timeout=60)
        )
        return clients[-1]

    yield client
    for each in clients:
        each.close()
