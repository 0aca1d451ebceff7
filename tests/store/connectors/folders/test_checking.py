import os
import re
from datetime import timedelta

import pytest

from memdesk import ConflictError, InputError
from tests.store.connectors.folders.places import Repo, by_file, memory_folder, reasons, shop
from tests.support import everything, propose

OUTDATED = {
    "Charges are in `src/billing.py`.": (
        "was renamed to src/payments.py",
        "Charges are in `src/payments.py`.",
    ),
    "See src/billing.py:12 first.": ("was renamed to src/payments.py", "See src/payments.py:12 first."),
    "Read `billing.py`, all of it.": ("was renamed to src/payments.py", "Read `payments.py`, all of it."),
    "Open `src\\billing.py`.": ("was renamed to src/payments.py", "Open `src\\payments.py`."),
    "The rate is set in src/coupons.py.": ("src/coupons.py was deleted", None),
    "Use `src/coupons.py` instead of raw SQL.": ("src/coupons.py was deleted", None),
    "The page is `app/(shop)/[id]/page.tsx`.": ("page.tsx was deleted", None),
    "Call `add_item()` for each row.": ("was renamed to add_line", "Call `add_line()` for each row."),
    "Logout calls `empty_cart`.": ("was removed from src/cart.py", None),
    "Check with `npm run test:unit`.": ("was renamed to test:fast", "Check with `npm run test:fast`."),
}
QUIET = [
    "Charges are in `src/payments.py`, by `charge_card()`. Ship with `npm run build`.",
    "Name a module like `src/<name>.py`, `src/foo.py`, `src/X.py`, `src/*.py` or `path/to/file.py`.",
    "The bug is in `node_modules/vite/src/billing.py`, and `useEffect` triggers it.",
    "Secrets are in `src/settings.local.py`, and bundles in `out/main.js`.",
    "The warehouse repo has `src/stock.py`.",
    "Logs are in `/var/log/shop/src/billing.py` and `~/src/coupons.py`.",
    "See https://example.com/src/billing.py and `../other/src/billing.py`.",
    "We removed `src/coupons.py` in spring.",
    "Files to create:\n\n- `src/refunds.py`",
    "Use the gateway instead of `src/billing.py`.",
    "Add `src/refunds.py` once the design is agreed.",
]


@pytest.fixture
def repo(tmp_path):
    return shop(tmp_path / "shop")


def imported(desk, tmp_path, repo, **topics):
    desk.import_(memory_folder(tmp_path / "memory", **topics), repo=repo and repo.path)
    return by_file(desk)


def test_a_flag_says_what_git_knows_and_offers_the_corrected_text(desk, tmp_path, repo):
    imported(desk, tmp_path, repo, **{f"t{n}": text for n, text in enumerate(OUTDATED)})
    found = {memory.text: memory for memory in desk.inbox(flag="outdated")}
    assert found.keys() == OUTDATED.keys()
    for text, (said, corrected) in OUTDATED.items():
        [reason] = reasons(found[text])
        assert (f"{said} in commit {repo.tidied}" in reason, found[text].corrected) == (True, corrected), text


def test_placeholders_dependencies_ignored_files_and_other_places_raise_nothing(desk, tmp_path, repo):
    found = imported(desk, tmp_path, repo, **{f"t{n}": text for n, text in enumerate(QUIET)})
    assert {memory.text: reasons(memory) for memory in found.values()} == {text: [] for text in QUIET}


def test_what_no_commit_had_or_took_is_said_as_that(desk, tmp_path, repo):
    (repo.path / "src/cart.py").unlink()
    found = imported(desk, tmp_path, repo, tax="Tax is in `src/tax.py`.", cart="Totals are in `src/cart.py`.")
    assert "git knows no commit that had it" in reasons(found["tax"])[0]
    assert "since the last commit" in reasons(found["cart"])[0]


def test_a_folder_without_git_is_checked_as_it_is(desk, tmp_path):
    (tmp_path / "plain/src").mkdir(parents=True)
    (tmp_path / "plain/src/cart.py").write_text("")
    folder = memory_folder(tmp_path / "memory", cart="Totals: `src/cart.py`.", tax="Tax is in `src/tax.py`.")
    desk.import_(folder, repo=tmp_path / "plain")
    assert [memory.text for memory in desk.inbox(flag="outdated")] == ["Tax is in `src/tax.py`."]


@pytest.mark.both_engines
def test_the_repository_is_remembered_and_flags_come_and_go_with_it(desk, tmp_path, repo):
    imported(desk, tmp_path, None, cart="Totals are in `src/cart.py`.")
    desk.import_(tmp_path / "memory", repo=repo.path / "src")
    desk.sync()
    repo.git("mv", "src/cart.py", "src/basket.py")
    repo.commit({})
    repo.git("mv", "src/basket.py", "src/trolley.py")
    repo.commit({})
    assert desk.scan().changed == 1
    assert by_file(desk)["cart"].corrected == "Totals are in `src/trolley.py`."
    events = desk.pulse().events
    assert (desk.scan().changed, desk.pulse().events) == (0, events)
    repo.commit({"src/cart.py": "# It is back.\n"})
    assert desk.scan().flagged == 0
    desk.verify()


def test_a_project_is_checked_by_itself_where_its_folder_names_its_repository(desk, tmp_path, repo):
    for project in (repo.path, tmp_path / "elsewhere"):
        name = re.sub(r"\W|_", "-", str(project))
        memory_folder(
            tmp_path / "home/projects" / name / "memory", **{project.name: "Read `src/billing.py`."}
        )
    desk.import_(tmp_path / "home")
    assert {name: bool(reasons(m)) for name, m in by_file(desk).items()} == {"shop": True, "elsewhere": False}


def test_a_scan_checks_what_agents_proposed_and_a_plain_scan_keeps_the_flag(desk, repo):
    memory = propose(desk, "Charges are in `src/billing.py`.")
    assert "1 names something" in desk.scan(repo=repo.path).remarks[0]
    desk.scan()
    assert reasons(desk.show(memory.id))


def test_a_correction_is_an_edit_that_sync_writes(desk, tmp_path, repo):
    found = imported(desk, tmp_path, repo, pay="Charges are in `src/billing.py`.", fine="Ship on Mondays.")
    assert desk.correct(found["pay"].ref).state == "active"
    desk.sync()
    assert (tmp_path / "memory/pay.md").read_text().endswith("Charges are in `src/payments.py`.\n")
    assert by_file(desk)["pay"].flags == []
    with pytest.raises(ConflictError, match="No correction"):
        desk.correct(found["fine"].ref)


def test_a_correction_that_the_agent_overtook_can_be_taken_again(desk, tmp_path, repo):
    desk.correct(imported(desk, tmp_path, repo, pay="Charges are in `src/billing.py`.")["pay"].ref)
    topic = tmp_path / "memory/pay.md"
    topic.write_text(topic.read_text() + "Refunds too.\n")
    desk.import_(topic.parent, repo=repo.path)
    [waiting] = desk.inbox()
    again = desk.correct(waiting.ref)
    assert (again.state, again.text) == ("pending", "Charges are in `src/payments.py`.\nRefunds too.")


def test_a_description_and_a_hint_are_checked_and_corrected_too(desk, tmp_path, repo):
    folder = memory_folder(tmp_path / "memory")
    (folder / "pay.md").write_text("---\nname: pay\ndescription: On src/billing.py\n---\n\nCharge late.\n")
    (folder / "MEMORY.md").write_text("- [Pay](pay.md) — NEVER skip `src/billing.py`\n")
    desk.import_(folder, repo=repo.path)
    [memory] = desk.inbox()
    assert [(flag.kind, flag.field) for flag in memory.flags] == [("outdated", "description")]
    desk.correct(memory.ref)
    desk.sync()
    assert "description: On src/payments.py\n" in (folder / "pay.md").read_text()
    assert (folder / "MEMORY.md").read_text() == "- [Pay](pay.md) — NEVER skip `src/payments.py`\n"


def test_an_edit_keeps_the_flags_whose_words_it_keeps(desk, tmp_path, repo):
    both = imported(desk, tmp_path, repo, both="Read `src/billing.py`, then `src/coupons.py`.")["both"]
    fixed = desk.correct(both.ref)
    [flag] = fixed.flags
    assert (fixed.state, fixed.text[flag.span.start : flag.span.end]) == ("pending", "src/coupons.py")
    assert desk.edit(fixed.ref, "Read `src/payments.py`.").flags == []


def test_links_between_memories_are_checked_without_a_repository(desk, tmp_path):
    found = imported(
        desk,
        tmp_path,
        None,
        release_steps="See [[release-steps]], [it](release_steps.md), `[[code]]` and [a](https://example.com/a.md).",
        typo="See [[release_stepz]].",
        gone="See [the plan](plan.md).",
    )
    assert found["release_steps"].flags == []
    assert found["typo"].corrected == "See [[release_steps]]."
    assert reasons(found["gone"], "broken_link") == ["Links to plan.md, which is not in the folder."]


def test_nothing_of_a_repository_or_a_memory_is_run(desk, tmp_path, repo, monkeypatch):
    ran, program = tmp_path / "ran", tmp_path / "program"
    program.write_text(f"#!/bin/sh\ntouch {ran}\n")
    program.chmod(0o700)
    repo.commit({".gitattributes": "* diff=own filter=own\n"})
    settings = "core.fsmonitor core.pager diff.external diff.own.textconv diff.own.command filter.own.clean"
    for setting in settings.split():
        repo.git("config", setting, str(program))
    monkeypatch.setenv("GIT_EXTERNAL_DIFF", str(program))
    text = f"`add_item()` in `src/billing.py`, `$({program})`, `src/a;{program}.py`, `--output={ran}.py`"
    assert len(reasons(imported(desk, tmp_path, repo, all=text)["all"])) == 2
    assert not list(tmp_path.glob("ran*"))
    repo.git("status")
    assert ran.exists()  # as it would have, had the repository's settings been used


def test_a_repository_that_is_missing_is_refused_before_anything_is_stored(desk, tmp_path):
    with pytest.raises(InputError, match=r"Cannot read the repository .*nowhere"):
        desk.import_(memory_folder(tmp_path / "memory", a="Tea"), repo=tmp_path / "nowhere")
    assert desk.list() == []


def test_an_erasure_takes_a_name_out_of_a_flags_reason(desk, tmp_path):
    repo = Repo(tmp_path / "shop")
    repo.commit({"src/vip.py": "DISCOUNT = 5\n"})
    repo.commit({"src/vip.py": None, "src/marguerite/vip.py": "DISCOUNT = 5\n"})
    assert "marguerite" in imported(desk, tmp_path, repo, vip="Discounts: `src/vip.py`.")["vip"].corrected
    propose(desk, "Likes tea", "marguerite")
    assert desk.erase(subject="marguerite").status == "complete"
    assert "marguerite" not in everything(desk) + repr(desk.list())


@pytest.mark.both_engines
def test_old_notes_about_unfinished_work_are_stale_also_while_pending(desk, tmp_path, clock):
    folder = memory_folder(
        tmp_path / "memory",
        old="The move to Vite is in progress.",
        dated="2020-03-01: TODO move the tests.",
        fresh="The move to pnpm is in progress.",
        lasting="An order's state is `in progress` until it ships.",
    )
    for name in ("old.md", "lasting.md"):
        os.utime(folder / name, (1e9, 1e9))
    desk.import_(folder)
    found = by_file(desk)
    assert {offer.memory.id for offer in desk.stale()} == {found["old"].id, found["dated"].id}
    desk.confirm(desk.approve(found["old"].ref).ref)
    assert [list(offer.reasons) for offer in desk.stale()] == [["unfinished"]]
    clock.offset = timedelta(days=31)
    assert found["fresh"].id in [offer.memory.id for offer in desk.stale()]


def test_a_path_that_moved_under_a_folder_is_corrected_in_every_spelling(desk, tmp_path):
    repo, files = Repo(tmp_path / "game"), {"src/ui/host.tsx": "host\n", "src/ui/debug/menu.tsx": "menu\n"}
    repo.commit(files)
    (repo.path / "apps/web").mkdir(parents=True)
    repo.git("mv", "src", "apps/web")
    repo.commit({})
    topics = {
        "host": "See `src/ui/host.tsx`.",
        "menu": "It is in `src/ui/debug/`.",
        "short": "See `ui/host.tsx`.",
    }
    folder = memory_folder(tmp_path / "memory", bare="The menu (src/ui/debug) is on/off.", **topics)
    (folder / "MEMORY.md").write_text("- [Menu](menu.md) — lives in src/ui/debug\n")
    desk.import_(folder, repo=repo.path)
    assert {name: memory.corrected for name, memory in by_file(desk).items()} == {
        "host": "See `apps/web/src/ui/host.tsx`.",
        "menu": "It is in `apps/web/src/ui/debug/`.",
        "bare": "The menu (apps/web/src/ui/debug) is on/off.",
        "short": None,
    }
    desk.correct(by_file(desk)["menu"].ref)
    desk.sync()
    assert "— lives in apps/web/src/ui/debug\n" in (folder / "MEMORY.md").read_text()


def test_an_index_line_that_leads_out_of_the_folder_to_nothing_is_a_finding(desk, tmp_path):
    folder = memory_folder(tmp_path / "memory")
    (folder / "MEMORY.md").write_text(
        "- [Plan](../plans/a.md) — the move\n- [Steps](../plans/a.md) — in order\n"
    )
    desk.import_(folder)
    [view] = desk.folders()
    assert (view.to_look_at, view.to_accept) == (2, 0)
    assert next(view.index.problems()).startswith("has 2 links to 1 missing file")


def test_corrections_are_taken_in_bulk_and_undone_as_one(desk, tmp_path, repo):
    topics = {
        "pay": "Read `src/billing.py`.",
        "both": "`src/billing.py` uses `src/coupons.py`.",
        "ok": "Ship.",
    }
    found = imported(desk, tmp_path, repo, **topics)
    batch = desk.decide("correct", [found[name].ref for name in topics])
    assert [(m.state, "payments" in m.text) for m in batch.done] == [("active", True), ("pending", True)]
    assert [skipped.ref for skipped in batch.skipped] == [found["ok"].ref]
    desk.undo()
    assert {name: memory.text for name, memory in by_file(desk).items()} == topics
