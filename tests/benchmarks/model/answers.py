"""Keeping a model's answers in a file, so that a benchmark can be stopped, changed and run again."""

import json
from contextlib import contextmanager
from dataclasses import asdict
from hashlib import sha256
from unittest.mock import patch

from memdesk_store.advice.client import Answer, Model


@contextmanager
def kept_in(path):
    path.touch()
    known = dict(json.loads(line) for line in path.read_text(encoding="utf-8").splitlines())
    real = Model.ask

    def ask(model, request):
        key = sha256(json.dumps([model.name, asdict(request)]).encode()).hexdigest()
        if key not in known:
            known[key] = asdict(real(model, request))
            with path.open("a", encoding="utf-8") as file:
                file.write(json.dumps([key, known[key]]) + "\n")
        return Answer(**known[key])

    with patch.object(Model, "ask", ask):
        yield
