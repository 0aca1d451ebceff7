import pytest

from memdesk_store.text.masking import masked
from tests.store.connectors import samples
from tests.store.connectors.samples import lines, write
from tests.support import everything

# Put together here, so that no scanner takes this file for a leak.
GITHUB = "ghp_" + "a1B2c3D4e5" * 3 + "F6g7H8"
HEX = "0f1e2d3c" * 4
JWT = "eyJ" + "hbGciOiJIUzI1NiJ9.eyJ" + "zdWIiOiJhZGEifQ.c2lnbmF0dXJl-b2YtYWRh"
PEM = "-----BEGIN " + "PRIVATE KEY-----\nbm90IGEga2V5\nYXQgYWxs\n-----END PRIVATE KEY-----"


@pytest.mark.parametrize(
    ("command", "secret"),
    [
        ("git push https://{}@example.com/shop.git", GITHUB),
        ("curl -H 'Authorization: Bearer {}' https://example.com", JWT),
        ("open {} now", JWT),
        ("curl -s -u ada:{} https://example.com", "sesame"),
        ("export SHOP_KEY={0} && echo {1}, {1}", HEX),
        ('{{"api_key": "{}"}}', HEX * 9),
        ("psql postgresql://shop:{}@db/shop", "s3same"),
        ("PGPASSWORD={} psql", "s3same!"),
        ("aws configure set id {}", "AKIA" + "Q7W2E9R4T1Y6U3I8"),
        ("memdesk login {}", "mdk_k0123456789a_" + HEX * 2),
        ("cat <<END\n{}\nEND", PEM),
    ],
)
def test_each_secret_goes_whole_and_the_rest_stays(command, secret):
    result = masked(command.format(secret, GITHUB))
    assert result == command.format("[secret]", "[secret]") == masked(result)


@pytest.mark.parametrize(
    "text",
    [
        f"git show {HEX}0f1e2d3c -- src/components/CheckoutPageHeader2.tsx",
        'curl -u "$USER:$PASS" -H "Authorization: Bearer $TOKEN" https://example.com',
        "MAX_TOKENS=4096 CACHE_KEY=user_profile_cache pytest",
        "Reset the password of 01900000-0000-7000-8000-000000000009.",
    ],
)
def test_what_only_looks_like_one_stays(text):
    assert masked(text) == text


def test_an_imported_transcript_is_stored_without_its_tokens(desk, tmp_path):
    call = {"type": "tool_use", "id": "1", "name": "Bash", "input": {"command": f"GH={GITHUB} gh pr list"}}
    said = [("user", f"Use {GITHUB}."), ("assistant", [call])]
    log = lines(*({"type": role, "sessionId": "s", "message": {"content": text}} for role, text in said))
    desk.import_(write(tmp_path / "s.jsonl", log))
    assert [step.text for step in desk.runs("s").steps] == ["Use [secret].", "GH=[secret] gh pr list"]

    asked = {"gen_ai.operation.name": "invoke_agent", "gen_ai.input.messages": samples.said("user", GITHUB)}
    trace = write(tmp_path / "trace.json", samples.request(samples.span(1, asked, root=True)))
    assert [desk.import_(trace).steps for _ in range(2)] == [1, 0]
    assert GITHUB not in everything(desk)
