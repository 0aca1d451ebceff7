"""What belongs to a target, by the rules in docs/guides/erasure.md and the links that a reading shows."""


def memory_of(version):
    return version.partition("@")[0]


class Belonging:
    """Each method returns record ids. Whatever is `spared` is left out, with all that hangs on it alone."""

    def __init__(self, reading, people, spared=()):
        self.reading, self.people, self.spared = reading, people, set(spared)
        self.versions, self.runs, self.steps, self.events = map(reading.of_kind, "mrsn")

    def to(self, kind, target):
        match kind:
            case "subject":
                return self.to_subject(next(person for person in self.people if target in person.ids))
            case "memory":
                return self.to_versions(version for version in self.versions if memory_of(version) == target)
            case "version":
                text, twins = self.versions[target].text, self.siblings(target)
                return self.to_versions(v for v in twins if v == target or self.versions[v].text == text)
            case "run":
                own = self.to_runs([target])
                return own | self.to_versions(v for v, view in self.versions.items() if view.run_id in own)

    def to_mention(self, mention):
        """An erased run's memories do not go with it, but become mentions in their turn."""
        return self.to_runs([mention]) if mention[0] == "r" else self.to("memory", mention) | {mention}

    def to_subject(self, person):
        ids, ever = person.ids, person.ids + person.former_ids

        def theirs(views):
            return {record for record, view in views.items() if view.subject in ids}

        names = {r for r, content in self.reading.sealed.items() if r[0] == "p" and content["name"] in ever}
        own = self.to_versions(theirs(self.versions)) | self.to_runs(theirs(self.runs)) | names
        return own | {*ever} | theirs(self.reading.of_kind("x"))

    def to_versions(self, versions):
        """With the retractions that copy them, and what was derived from them at any remove."""
        taken = {version for version in versions if memory_of(version) not in self.spared}
        taken |= {copy for version in taken for copy in self.retractions(version)}
        while more := {
            later
            for child, sources in self.reading.sources.items()
            if sources & taken and memory_of(child) not in self.spared
            for later in self.siblings(child)
            if self.versions[later].version >= self.versions[child].version and later not in taken
        }:
            taken |= more
        return taken

    def to_runs(self, runs):
        """With their steps, the retractions that they asked for, and children about nobody else."""
        taken = set(runs) - self.spared
        while more := {
            child
            for child, view in self.runs.items()
            if view.parent_id in taken and child not in taken | self.spared
            if view.subject in (None, self.runs[view.parent_id].subject)
            if child not in self.reading.nameless or view.parent_id in self.reading.nameless
        }:
            taken |= more
        steps = {step for step, view in self.steps.items() if view.run_id in taken} - self.spared
        asked = (v for v, view in self.versions.items() if view.run_id in taken and self.is_retraction(v))
        return taken | steps | self.to_versions(asked)

    def completed(self, taken):
        """Add the memories that have no version left, and the notes, holds and requests on all of it."""
        left = {memory_of(version) for version in self.versions.keys() & self.reading.sealed.keys() - taken}
        taken = taken | {memory_of(version) for version in taken & self.versions.keys()} - left
        for note, event in self.events.items():
            about = {event.subject, event.memory_id, f"{event.memory_id}@{event.version}"}
            if not event.memory_id:
                about |= {event.run_id, event.step_id}
            elif event.actor.kind == "agent":
                about.add(event.run_id)
            is_of_an_erasure = event.action.startswith("erasure.") and event.action != "erasure.withdrawn"
            if event.action == "erasure.requested" and event.subject in taken:
                taken.add(event.detail["erasure"])
            if about & taken and not is_of_an_erasure:
                taken |= {note, event.detail["hold"] if event.action == "hold.placed" else note} - self.spared
        return taken

    def held(self):
        """By hold: all that an erasure of its target would take."""
        holds = self.reading.of_kind("h").values()
        return {hold.id: self.completed(self.to(hold.kind, hold.target)) for hold in holds}

    def siblings(self, version):
        return [other for other in self.versions if memory_of(other) == memory_of(version)]

    def is_retraction(self, version):
        return self.reading.sealed.get(version, {}).get("retraction", False)

    def retractions(self, version):
        own = self.versions[version]
        return [
            other
            for other in self.siblings(version)
            if self.is_retraction(other) and not self.is_retraction(version)
            if self.versions[other].version > own.version and self.versions[other].text == own.text
        ]
