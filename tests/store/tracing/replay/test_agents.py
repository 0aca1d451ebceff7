import shlex
import sys

import pytest

from memdesk import InputError
from memdesk_store.tracing.replay.agents import Replay, from_command, from_endpoint, from_import
from tests.scripted_model import completion

REPLAY = Replay([{"role": "user", "content": "Which tea?"}], ["喝乌龙茶; $(date)"], "<memories/>", "tiny")


def python(code):
    return from_command(shlex.join([sys.executable, "-X", "utf8", "-c", code]))


def test_an_endpoint_is_sent_the_block_the_messages_and_the_key(model, monkeypatch):
    monkeypatch.setenv("MEMDESK_REPLAY_KEY", "made-up")
    monkeypatch.setenv("MEMDESK_MODEL_KEY", "for-another")
    model.replies = ["Oolong"]
    assert from_endpoint(model.url + "/")(REPLAY) == "Oolong"
    messages = [{"role": "system", "content": "<memories/>"}, *REPLAY.messages]
    assert model.requests == [{"model": "tiny", "messages": messages, "path": "/v1/chat/completions"}]
    assert model.headers[0]["Authorization"] == "Bearer made-up"


def test_an_endpoint_is_sent_no_secret(model):
    secret = "ghp_" + "a1B2c3D4e" * 4
    from_endpoint(model.url)(Replay([{"role": "user", "content": f"My token is {secret}"}], [], "", "tiny"))
    assert ("My token is" in model.sent(), secret in model.sent()) == (True, False)


def test_a_busy_endpoint_is_asked_again_and_parts_are_joined(model):
    parts = [
        {"type": "thinking", "thinking": "Hm"},
        {"type": "text", "text": "Oo"},
        {"type": "text", "text": "long"},
    ]
    model.replies = [(429, {}), (200, completion(parts))]
    assert from_endpoint(model.url)(REPLAY) == "Oolong"


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((401, {}), "Set MEMDESK_REPLAY_KEY"),
        ((400, {"error": {"message": "The context is too long"}}), "answered 400: The context is too long"),
        ((302, {}), "answered 302"),
        ((200, {"choices": []}), "not answer with a chat"),
        ((200, completion(None, "length")), "cut its answer off"),
    ],
)
def test_an_endpoint_that_refuses_redirects_or_talks_nonsense_is_an_error(model, reply, message):
    model.replies = [reply]
    with pytest.raises(InputError, match=message):
        from_endpoint(model.url)(REPLAY)
    assert len(model.requests) == 1


def test_a_command_reads_the_replay_as_json():
    assert (
        python("import json, sys; print(json.load(sys.stdin)['memories'][0])")(REPLAY) == REPLAY.memories[0]
    )


def test_a_failing_command_is_an_error_with_its_last_words():
    with pytest.raises(InputError, match=r"status 1\. no model here"):
        python("raise SystemExit('no model here')")(REPLAY)


def test_a_callable_is_found_in_the_current_folder(tmp_path, monkeypatch):
    (tmp_path / "tea_agent.py").write_text("def answer(replay):\n    return replay.model\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    assert from_import("tea_agent:answer")(REPLAY) == "tiny"


@pytest.mark.parametrize(
    ("make", "given", "message"),
    [
        (from_import, "json", "module:function"),
        (from_import, "json:missing", "Cannot load"),
        (from_import, "json:__name__", "not callable"),
        (from_command, "'open", "Cannot read the command"),
        (from_command, "./no-such-agent", "Cannot run"),
        (from_endpoint, "v1/chat", "http or https"),
    ],
)
def test_an_unusable_agent_is_refused_by_name(make, given, message):
    with pytest.raises(InputError, match=message):
        make(given)(REPLAY)
