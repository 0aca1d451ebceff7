"""Two admins and one policy, in the store and in each front end."""

import pytest

from memdesk import ConflictError, Desk
from tests.console.cli.harness import run
from tests.console.tui.harness import opened
from tests.support import propose, recalled


def approving(name):
    return f'[[rule]]\nname = "{name}"\naction = "approve"\nsample = 0\n'


@pytest.fixture
def colleague(store):
    return Desk(store, actor="bo")


@pytest.fixture
def removed(desk):
    """The rule "old" has approved a memory, and has since been dropped."""
    desk.apply_policy(approving("old"))
    memory = propose(desk, "Alice likes tea.")
    desk.apply_policy("")
    return memory


@pytest.mark.contract
def test_a_policy_replaces_only_the_version_that_it_was_written_from(desk):
    assert desk.apply_policy(approving("theirs"), replaces=desk.policy().version).version == 1
    with pytest.raises(ConflictError, match=r"version 1 of the policy, which \S+ applied"):
        desk.apply_policy(approving("mine"), replaces=0)
    assert desk.apply_policy(approving("theirs"), replaces=0).version == 1  # as a retry would
    assert desk.apply_policy(approving("mine"), replaces=1).rules == ["mine"]
    assert desk.apply_policy("").version == 3


def test_a_removed_rule_is_listed_while_its_approvals_are_live(desk, store, removed):
    assert desk.policy().other_rules == ["old"]
    elsewhere = Desk(store, tenant="other").apply_policy("")
    assert (elsewhere.version, elsewhere.other_rules) == (1, [])
    assert desk.apply_policy(approving("old")).other_rules == []
    assert desk.apply_policy("").other_rules == ["old"]
    desk.revoke_rule("old")
    desk.approve(removed.id)
    assert desk.policy().other_rules == []


@pytest.mark.sqlite
def test_the_page_shows_both_texts_before_it_replaces_a_colleagues(client, desk, colleague):
    typed = {"text": approving("mine"), "reason": "Agreed <today>", "apply": "true"}
    page = client.open("/policy")
    assert "covers only later writes" in page.text
    for name in ("theirs", "their-second"):
        colleague.apply_policy(approving(name))
        page = client.fill(page.form("/policy"), **typed)
        assert (page.status, desk.policy().rules) == (409, [name])
        for words in ("bo changed the policy", f'name = "{name}"', 'name = "mine"', "Replace theirs"):
            assert words in page.text
        assert 'value="Agreed &lt;today&gt;"' in page.html
    tried = client.fill(page.form("/policy"), text=approving("mine"))
    assert "bo changed the policy" in tried.text
    assert "changed the policy" not in client.fill(tried.form("/policy"), **typed).text
    assert desk.policy().rules == ["mine"]


@pytest.mark.sqlite
@pytest.mark.parametrize(
    ("changes", "status"), [({}, 200), ({"since": "soon"}, 400), ({"text": "[[mine", "apply": "true"}, 400)]
)
def test_a_dry_run_or_an_error_gives_back_all_that_was_typed(client, changes, status):
    typed = {"text": "# mine", "since": "30d", "reason": "Agreed"} | changes
    page = client.fill(client.open("/policy").form("/policy"), **typed)
    assert page.status == status
    for kept in (f"\n{typed['text']}</textarea>", f'value="{typed["since"]}"', 'value="Agreed"'):
        assert kept in page.html


@pytest.mark.sqlite
def test_a_removed_rule_is_revoked_on_the_page(client, desk, removed):
    assert "also live: old" in run("policy", "show").err
    page = client.fill(client.open("/policy").form("/revoke", rule="old"))
    assert (recalled(desk, "tea"), "Other rules" in page.text) == ([], False)


@pytest.mark.sqlite
def test_the_command_refuses_an_old_version_and_never_replaces_a_colleagues_unsaid(desk, colleague, tmp_path):
    (file := tmp_path / "policy.toml").write_text(approving("mine"))
    colleague.apply_policy(approving("theirs"))
    assert "as version 1" in run("policy", "show").err
    refused = run("policy", "apply", file, "--replaces", 0)
    assert (refused.code, desk.policy().rules) == (1, ["theirs"])
    forced = run("policy", "apply", file)
    assert (forced.code, desk.policy().rules) == (0, ["mine"])
    for result in (refused, forced):
        assert "which bo applied" in result.err
        assert '[-name = "theirs"-]\n{+name = "mine"+}' in result.err
    file.write_text("")
    assert run("policy", "apply", file).err == ""


@pytest.mark.sqlite
async def test_the_terminal_revokes_a_removed_rule_and_shows_a_conflict(desk, colleague, removed):
    async with opened(desk, (80, 24)) as me:
        await me.press("7")
        await me.select("policy")
        await me.press("enter")
        assert "covers only later writes" in me.reads
        await me.select("old")
        await me.press("r", "enter")
        assert recalled(desk, "tea") == []
        await me.press("e")
        me.app.screen.query_one("TextArea").text = approving("mine")
        colleague.apply_policy(approving("theirs") + "# A long comment.\n" * 40)
        await me.press("ctrl+s")
        assert "a draft of an older version" in me.reads
        await me.press("a")
        await me.answer("Agreed")
        assert desk.policy().rules == ["theirs"]
        for words in ("Enter replaces their policy", "Agreed", '[-name = "theirs"-]', '{+name = "mine"+}'):
            assert words in me.reads
        await me.press("enter")
    assert (desk.policy().rules, desk.log(action="policy.applied")[0].reason) == (["mine"], "Agreed")
