import logging

import pytest

from memdesk import InputError
from memdesk_store.advice import client, questions
from memdesk_store.advice.client import ModelError
from tests.scripted_model import completion
from tests.support import unanswered_url

ASKED = questions.CONTRADICTS.about("Keeps a quokka.", "Has no pets.")


def says_yes():
    return client.configured().consult(ASKED, questions.CONTRADICTS.is_yes)


def test_the_applications_own_key_is_never_sent(model, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-for-another")
    monkeypatch.setenv("OPENAI_ORG_ID", "made-up-for-another")
    says_yes()
    monkeypatch.setenv("MEMDESK_MODEL_KEY", "made-up")
    says_yes()
    assert [headers["Authorization"] for headers in model.headers] == [None, "Bearer made-up"]
    assert "another" not in "".join(map(str, model.headers))


def test_anthropic_is_asked_in_its_own_format_and_its_client_logs_no_text(model, monkeypatch, caplog):
    monkeypatch.setenv("MEMDESK_MODEL", "anthropic:tiny")
    monkeypatch.setenv("MEMDESK_MODEL_KEY", "made-up")
    model.doubts(questions.CONTRADICTS, "quokka")
    with caplog.at_level(logging.DEBUG):
        assert says_yes()
    [request], [headers] = model.requests, model.headers
    assert (request["path"], request["model"]) == ("/v1/messages", "tiny")
    assert headers["Authorization"] == "Bearer made-up"
    assert "quokka" not in caplog.text


@pytest.mark.parametrize(
    ("name", "url", "expected"),
    [
        (
            "llama3:8b",
            "http://localhost:11434/v1/chat/completions",
            ("llama3:8b", "http://localhost:11434/v1", False),
        ),
        ("openai:gpt-x", "", ("gpt-x", "https://api.openai.com/v1", False)),
        ("claude-x", "", ("claude-x", "https://api.anthropic.com", True)),
        ("claude-x", "https://api.anthropic.com/v1/", ("claude-x", "https://api.anthropic.com", True)),
        ("claude-x", "https://gateway.example.com/v1", ("claude-x", "https://gateway.example.com/v1", False)),
    ],
)
def test_the_setting_is_read_without_a_call(monkeypatch, name, url, expected):
    monkeypatch.setenv("MEMDESK_MODEL", name)
    monkeypatch.setenv("MEMDESK_MODEL_URL", url)
    found = client.configured()
    assert (found.name, found.url, found.is_anthropic) == expected


def test_an_address_is_never_guessed(monkeypatch):
    monkeypatch.setenv("MEMDESK_MODEL", "llama3")
    with pytest.raises(InputError, match="Set MEMDESK_MODEL_URL"):
        client.configured()


def test_the_odds_decide_where_there_are_any(model):
    model.replies = [
        (200, completion("Yes", odds={"Yes": 0.98, " yes": 0.01, "No": 0.001})),
        (200, completion("Yes", odds={"Yes": 0.01, "No": 0.9})),
        "<think>No? Yes?</think>\n**Yes**, they do.",
    ]
    assert [says_yes(), says_yes(), says_yes()] == [True, False, True]


@pytest.mark.parametrize(
    "first",
    [
        (400, {"error": {"message": "No logprobs"}}),
        (403, {"error": {"message": "You are not allowed to request logprobs"}}),
        *((200, completion(token, "length")) for token in (None, "**", "Okay", "<|channel|>", "<think>")),
    ],
)
def test_a_model_that_cannot_answer_within_our_options_gets_the_bare_messages(model, first):
    model.replies = [first]
    assert [says_yes(), says_yes()] == [False, False]
    assert ["max_tokens" in request for request in model.requests] == [True, False, False]


def test_one_odd_answer_does_not_cost_later_questions_their_odds(model):
    model.replies = ["No", "Perhaps"]
    assert [says_yes(), says_yes(), says_yes()] == [False, False, False]
    assert ["logprobs" in request for request in model.requests] == [True, True, False, True]


@pytest.mark.parametrize(
    ("reply", "failure", "calls"),
    [
        ((429, {}), "busy", 3),
        ((401, {"error": "Wrong key made-up"}), "refused", 1),
        ((302, {}), "refused", 1),
        ((200, ["odd"]), "nonsense", 2),
        ("Perhaps", "nonsense", 2),
        ((403, {}), "refused", 2),
    ],
)
def test_each_failure_is_named_and_shows_no_key(model, monkeypatch, reply, failure, calls):
    monkeypatch.setenv("MEMDESK_MODEL_KEY", "made-up")
    model.replies = [reply] * 3
    with pytest.raises(ModelError) as raised:
        says_yes()
    assert (raised.value.failure, len(model.requests)) == (failure, calls)
    assert "made-up" not in str(raised.value)


def test_a_model_that_is_down_is_unreachable(monkeypatch):
    monkeypatch.setattr(client, "RETRIES", 0)
    with unanswered_url() as url, pytest.raises(ModelError, match="Cannot reach"):
        client.at(url, "tiny", client.KEY).ask(ASKED)
