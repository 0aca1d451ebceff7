import re
from dataclasses import replace

import pytest

from memdesk import Request
from memdesk_store.privacy.erasure.receipts import AFTER_A_RESTORE, UNTIL_ROTATION
from tests.support import ALICE, BOB, remember
from tests.web.harness import browser_page

pytestmark = pytest.mark.slow


def test_the_fullest_receipt_prints_on_one_page(desk):
    long = "漢字 and words\n" * 60
    remember(desk, "Is allergic to bergamot")
    for number in range(6):
        desk.hold(memory=remember(desk, f"Ordered box {number}").id, reason=long, until="30d")
    remember(desk, f"Shares a flat with {ALICE}", BOB)
    signed = desk.erase(subject=ALICE, request=Request(long, long, authorised_by=long))
    times = [signed.completed_at] * 9
    fullest = replace(
        signed,
        erased_by=long,
        redacted=12,
        counts={kind: {"found": 123456, "erased": 123000, "remaining": 456} for kind in signed.counts},
        recipients={"agents": [long] * 9, "sources": [long] * 9, "exports": times},
        key_backups=times,
        not_covered=[UNTIL_ROTATION.format("0" * 16), *signed.not_covered, AFTER_A_RESTORE],
    )
    with browser_page() as page:
        page.set_content(fullest.to_html())
        assert "3 more, listed in the signed receipt" in page.inner_text("body")
        for paper in ("A4", "Letter"):
            assert len(re.findall(rb"/Type /Page\b", page.pdf(format=paper))) == 1, paper
