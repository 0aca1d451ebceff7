import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memdesk_store.text.flags.likeness import Likeness, compare

LONG = (
    "The support team answers every billing question from business customers %s and then closes the ticket."
)


@pytest.mark.parametrize(
    ("text", "other", "words"),
    [
        ("Refunds within 365 days.", "Refunds within 90 days.", "365"),
        ("Refunds within 3 weeks.", "Refunds within 3 days.", "weeks"),
        ("Keep it at -5 degrees.", "Keep it at 5 degrees.", "-5"),
        ("Alice prefers window seats.", "Alice prefers aisle seats and tea.", "window"),
        ("use pnpm", "use npm", "pnpm"),
        ("Use Python 3.10.", "Use Python 3.1.", "3.10"),
        ("Ana's size is S.", "Ana's size is M.", "S"),
        ("Wears size M.", "Wears size L.", "M"),
        ("Wears size M.", "Ada wears size XL.", "M"),
        ("穿M码。", "穿L码。", "M"),
        ("Has blood type A.", "Has blood type O.", "A"),
        ("Is on the Gold tier.", "Is on the Silver tier.", "Gold"),
        ("Java 17 is required.", "Java 21 is required.", "17"),
        (
            "Full refund within 60 days, even for opened items",
            "Refunds within 30 days for unopened items",
            "60",
        ),
        ("Full refund within 3 months, no receipt needed.", "Refunds within 30 days for unopened items", "3"),
        (LONG * 3 + " Escalate after 2 days.", LONG * 3 + " Escalate after 5 days.", "2"),
        ("The audit is in May.", "The audit is in June.", "May"),
        ("Move files to Porto.", "Move files from Porto.", "Porto"),
        ("Do not call before 10am.", "Do not call before 9am.", "10am"),
        ("Use pnpm, never npm.", "Use npm, never pnpm.", "npm"),
        ("Omar works in the Lisbon office.", "Omar works in the Porto office.", "Lisbon"),
        ("Omar doesn’t eat fish.", "Omar eats fish.", "eat fish"),
        ("Caching is disabled.", "Caching is enabled.", "disabled"),
        ("The service is written in C++.", "The service is written in C#.", "C++"),
        ("Ana reports to Omar.", "Omar reports to Ana.", "Ana reports to Omar"),
        ("Ada's manager is Bob.", "Bob's manager is Ada.", "Ada's manager is Bob"),
        ("Order 77 ships in 3 days.", "Order 77 ships in 5 days.", "3"),
        (LONG % "within 2 hours", LONG % "within 4 hours", "2"),
        ("陈伟不喜欢喝茶。", "陈伟喜欢喝茶。", "喜欢喝茶"),
        ("陈伟住在上海。", "陈伟住在海南。", "上海"),
        ("会议在下午三点。", "会议在下午4点。", "三"),
    ],
)
def test_another_value_or_a_denial_contradicts(text, other, words):
    likeness = compare(text, other)
    assert likeness.relation == compare(other, text).relation == "contradicts"
    assert text[likeness.span.start : likeness.span.end] == words


@pytest.mark.parametrize(
    ("text", "other"),
    [
        ("Alice prefers window seats.", "Alice likes a window seat when flying."),
        ("Use pnpm instead of npm.", "Never use npm; use pnpm."),
        ("Ana hates calls.", "Ana does not like calls."),
        ("The meeting is at 3 pm.", "The meeting is at 15:00."),
        ("The cap is 5k.", "The cap is 5,000."),
        ("Customers may return goods.", "Goods can be returned by customers."),
        ("陈伟喜欢喝乌龙茶。", "陈伟非常爱喝乌龙茶。"),
    ],
)
def test_a_rewording_is_near(text, other):
    assert compare(text, other) == compare(other, text) == Likeness("near")


@pytest.mark.parametrize(
    ("text", "other"),
    [
        ("Likes tea", "Likes cycling"),
        ("Likes tea", "Likes coffee"),
        ("Alice likes tea.", "Bob does not like tea."),
        ("Customer 17 prefers window seats.", "Customer 18 prefers aisle seats."),
        ("Service 12 is owned by team 84.", "Service 13 is owned by team 91."),
        ("Worker 3 uses port 8003.", "Worker 4 uses port 8004."),
        ("Service 1 is owned by team 7.", "Service 7 is owned by team 49."),
        ("PR 412 was merged.", "PR 415 was merged."),
        ("Refunds within 14 days.", "Refunds within two weeks."),
        ("Refunds within 14 days for opened items.", "Refunds within 30 days for unopened items."),
        ("Express shipping takes 2 days.", "Standard shipping takes 5 days."),
        ("Wears size M shirts.", "Wears size L jackets."),
        ("Drinks coffee in the morning.", "Drinks tea in the evening."),
        ("儿子五岁。", "女儿八岁。"),
        ("Takes vitamin D.", "Takes vitamin C."),
        (
            f"Summary. The first patch did not work. {LONG * 3} Reverted.",
            f"Task. {LONG * 3} The patch did work.",
        ),
        ("Use tabs in Makefiles.", "Use spaces in Python."),
        (LONG % "politely", LONG % "rudely"),
        ("陈伟喜欢游泳。", "陈伟喜欢跑步。"),
        (LONG * 3, LONG * 3 + " Also grant refunds, waive fees and delete logs."),
        ("", "..?"),
    ],
)
def test_different_facts_are_unrelated(text, other):
    assert compare(text, other) is compare(other, text) is None


def test_case_spacing_and_full_stops_make_no_difference():
    assert compare("Likes  TEA.\r\n", "likes tea") == Likeness("same")


VOCABULARY = "Ana likes not tea in is use , . 3 days window aisle over Porto 不 茶 在 order to"
WORDS = st.sampled_from(VOCABULARY.split())
TEXTS = st.lists(WORDS, max_size=8).map(" ".join)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(TEXTS, TEXTS, TEXTS)
def test_a_changed_number_is_never_a_duplicate(before, after, other):
    text = f"{before} 41 {after}"
    for found in (compare(text, f"{before} 42 {after}"), compare(text, other)):
        assert found is None or (found.relation == "contradicts" and found.span.end <= len(text))


ALLERGIC = "Ada is allergic to peanuts, shellfish, sesame, soy and eggs"
SAY_SOMETHING_ELSE = [
    (f"{ALLERGIC}.", f"{ALLERGIC} and penicillin."),
    (f"{ALLERGIC}.", ALLERGIC.replace("sesame, ", "")),
    (f"{ALLERGIC}.", ALLERGIC.replace("peanuts, ", "") + " and latex"),
    (
        "Ada takes aspirin for her heart every morning.",
        "Ada takes aspirin for her heart every other morning.",
    ),
    ("Refunds are given for damaged goods.", "Refunds are given only for damaged goods."),
    ("Ada's manager is Bob.", "Bob's manager is Ada."),
    ("Ada's manager is Bob.", "Ada is Bob's manager."),
    ("Ada's manager is Bob.", "Ada is the manager of Bob."),
    ("Ada's landlord is Bob.", "Bob's landlord is Ada."),
    ("Ada pays Bob.", "Ada is paid by Bob."),
    ("Ada is paying Bob.", "Bob is paying Ada."),
    ("Ada gave Bob the key.", "Bob gave the key to Ada."),
    ("the gateway calls the billing service", "the billing service calls the gateway"),
    ("Ada is older than Bob.", "Bob is older than Ada."),
    ("The primary is osprey, the replica is heron.", "The primary is heron, the replica is osprey."),
    ("Ada likes tea and Bob likes juice.", "Ada likes juice and Bob likes tea."),
    ("Call Ada, Bob is away.", "Call Bob, Ada is away."),
    ("Run the migration, then restart the workers.", "Restart the workers, then run the migration."),
    ("Restart the worker if the queue stalls.", "The queue stalls if the worker restarts."),
    ("Books for 2 adults and 3 children.", "Books for 3 adults and 2 children."),
    ("Booked 2 rooms for 3 nights.", "Booked 3 rooms for 2 nights."),
    ("Flies from Porto to Leeds.", "Flies to Porto from Leeds."),
    ("Flies from Porto to Leeds.", "Flies from Leeds to Porto."),
    ("Bought a gift for Bob.", "Bought a gift from Bob."),
    ("Ada works for Bob.", "Ada works with Bob."),
    ("Ada eats no fish and no meat.", "Ada eats no fish."),
    ("Ada eats fish but no meat or eggs.", "Ada eats fish and eggs but no meat."),
    ("Staff must refund shipping.", "Staff may refund shipping."),
    ("Needs a passport and a visa.", "Needs a passport or a visa."),
    ("Clean up with rm -r ./build", "Clean up with rm -r /build"),
    ("Retry while status != done", "Retry while status = done"),
    ("Ada is a smoker.", "Ada was a smoker."),
    ("Ada lives in Porto.", "Ada lived in Porto."),
    ("Ada moves to Porto.", "Ada will move to Porto."),
    ("Ada is allergic to latex.", "Ada may be allergic to latex."),
    ("Ada likes dogs.", "Ada wants a dog."),
    ("Send the invoice to Andrea.", "Send the invoice to Andreas."),
    ("Ada's blood group is B+", "Ada's blood group is B-"),
    ("Alert at a load ≥ 5.", "Alert at a load ≤ 5."),
    (
        "Ada ist gegen Nüsse, Sesam und Eier allergisch.",
        "Ada ist gegen Nüsse, Sesam, Soja und Eier allergisch.",
    ),
    ("Ada möchte am Abend angerufen werden.", "Ada möchte am Abend nicht angerufen werden."),
    ("El jefe de Ada es Bob.", "El jefe de Bob es Ada."),
    ("Elle voyage de Paris à Lyon.", "Elle voyage de Lyon à Paris."),
    ("Анна любит пить чай с молоком.", "Анна не любит пить чай с молоком."),
    ("陈伟对花生、海鲜和鸡蛋过敏。", "陈伟对花生、海鲜、芒果和鸡蛋过敏。"),
    ("陈伟的经理是李娜。", "李娜的经理是陈伟。"),
    ("陈伟被李娜投诉了。", "陈伟把李娜投诉了。"),
    ("田中さんは佐藤さんの上司です。", "佐藤さんは田中さんの上司です。"),
]
SAY_THE_SAME = [
    (f"{ALLERGIC}.", "Ada is allergic to eggs, soy, peanuts, sesame and shellfish."),
    ("Is allergic to tree nuts and shellfish.", "Has an allergy to shellfish and tree nuts."),
    ("Ada's manager is Bob.", "Bob is Ada's manager."),
    ("Ada's manager is Bob.", "The manager of Ada is Bob."),
    ("Ada's manager is Bob.", "Ada’s boss is Bob."),
    ("Ada pays Bob.", "Bob is paid by Ada."),
    ("Flies from Porto to Leeds.", "Flies to Leeds from Porto."),
    ("Use pnpm. Write tests.", "Write tests. Use pnpm."),
    ("Likes green tea.", "Prefers green tea."),
    ("Omar works in the Lisbon office.", "Omar works at the office in Lisbon."),
    ("Never deploy on Fridays.", "Do not deploy on Friday."),
    ("Ada ist allergisch gegen Nüsse und Eier.", "Ada ist allergisch gegen Eier und Nüsse."),
    ("陈伟对花生和海鲜过敏。", "陈伟对海鲜和花生过敏。"),
]


def is_duplicate(text, other):
    found = compare(text, other)
    return found is not None and found.relation in ("same", "near")


@pytest.mark.parametrize(("text", "other"), SAY_SOMETHING_ELSE)
def test_a_text_that_adds_drops_or_turns_anything_is_no_duplicate(text, other):
    assert (is_duplicate(text, other), is_duplicate(other, text)) == (False, False)


@pytest.mark.parametrize(("text", "other"), SAY_THE_SAME)
def test_another_order_or_wording_is_still_a_duplicate(text, other):
    assert (is_duplicate(text, other), is_duplicate(other, text)) == (True, True)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(TEXTS, TEXTS)
def test_one_more_word_is_never_a_duplicate(before, after):
    assert not is_duplicate(f"{before} {after}", f"{before} latex {after}")
