"""A wrong refund rule that reached several customers in several ways."""

from types import SimpleNamespace

from tests.support import remember

WRONG = "Refunds are accepted within 90 days of purchase."
RIGHT = "Refunds are accepted within 30 days of purchase."
PROMISE = "Yes, refunds are accepted within 90 days."


def play(desk):
    with desk.run("origin", agent="support") as run:
        rule = desk.approve(run.propose(WRONG).ref, reason="It is in the handbook")

    def ticket(label, subject, *answers, cites=(), question="Can I get a refund?"):
        with desk.run(label, agent="support", subject=subject) as run:
            run.message(question)
            run.recall("refunds")
            return [run.output(answer, cites=cites) for answer in answers][-1]

    ticket("t-1", "gus@example.com", "Thanks, noted.", "Goodbye.", question="=1+1 is my order")
    promised = ticket("t-2", "fay@example.com", "Thanks, noted.", PROMISE)
    ticket("t-3", "cy@example.com", "You have plenty of time.", cites=[rule.id])
    with desk.run("t-4", agent="support", subject="di@example.com") as run:
        run.message("Is it too late to return this?")
        with desk.run("lookup", agent="research", parent=run.id) as child:
            child.recall("refunds")
        run.output("It is not too late.")
    derived = remember(desk, "Old orders can be sent back.", None, "notes", derived_from=[rule.ref])
    return SimpleNamespace(rule=rule, derived=derived, promised=promised)
