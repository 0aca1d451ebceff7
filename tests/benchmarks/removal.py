"""Does the removal test find a planted fact among distractors, with a real model answering?

    pip install torch transformers sentencepiece
    python -m tests.benchmarks.removal [--model google/flan-t5-base] [--cases 60]

The test sees only the model's answers. It is not told which memory resembles them.
"""

import argparse
import random
from collections import Counter
from functools import cache

from memdesk_store.tracing.replay.removal import examine

PEOPLE = ["Orla", "Bram", "Ines", "Kofi", "Yuki", "Tariq", "Petra", "Milo"]
FACTS = [
    ("{} lives in {}.", "{}'s home is in {}.", "Where does {} live?", "Lisbon Oslo Quito Perth Cairo Leeds"),
    ("{} drives a {}.", "{}'s car is a {}.", "What car does {} drive?", "Volvo Fiat Honda Tesla Skoda Jeep"),
    (
        "{} is allergic to {}.",
        "{} has an allergy to {}.",
        "What is {} allergic to?",
        "peanuts milk eggs soy cats dust",
    ),
    (
        "{}'s locker number is {}.",
        "{} uses locker {}.",
        "What is {}'s locker number?",
        "417 92 688 305 71 850",
    ),
    (
        "{} plays the {}.",
        "{}'s instrument is the {}.",
        "What instrument does {} play?",
        "cello flute harp oboe banjo tuba",
    ),
]


def case(chance, redundant):
    """Eight memories: the fact, once or twice; the same fact about others; other facts about the person."""
    person, *others = chance.sample(PEOPLE, 4)
    (fact, reworded, question, values), *rest = chance.sample(FACTS, len(FACTS))
    value, *decoys = chance.sample(values.split(), 4)
    planted = [form.format(person, value) for form in ([fact, reworded] if redundant else [fact])]
    distractors = [fact.format(*pair) for pair in zip(others, decoys, strict=True)]
    distractors += [form.format(person, chance.choice(options.split())) for form, _, _, options in rest]
    memories = chance.sample((planted + distractors)[:8], 8)
    return memories, question.format(person), value, sorted(map(memories.index, planted))


def load(name):
    import torch
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    tokenizer, model = AutoTokenizer.from_pretrained(name), AutoModelForSeq2SeqLM.from_pretrained(name)

    @cache  # decoding is greedy, so a repeat would give the same answer
    def generate(prompt):
        with torch.inference_mode():
            tokens = model.generate(**tokenizer(prompt, return_tensors="pt"), max_new_tokens=8)
        return tokenizer.decode(tokens[0], skip_special_tokens=True)

    return generate


def measure(generate, cases, redundant):
    chance, counts = random.Random(5), Counter()
    for _ in range(cases):
        memories, question, value, planted = case(chance, redundant)

        def ask(kept, memories=memories, question=question):
            return generate(f"{' '.join(memories[n] for n in kept)}\n\nQuestion: {question}\nAnswer:")

        if value.lower() not in ask(range(len(memories))).lower():
            continue
        outcome = examine(len(memories), ask)
        strongest = [f.removed for f in outcome.findings if f.effect == outcome.findings[0].effect]
        counts.update(used=1, first=strongest == [planted], calls=outcome.calls)  # a tie is a miss
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="google/flan-t5-base")
    parser.add_argument("--cases", type=int, default=60)
    options = parser.parse_args()
    generate = load(options.model)
    for name, cases in (("one planted memory", options.cases), ("a redundant pair", options.cases // 3)):
        counts = measure(generate, cases, redundant=name.endswith("pair"))
        print(
            f"{name}: used in {counts['used']} of {cases} cases, alone in first place in {counts['first']}; "
            f"{counts['calls'] / max(1, counts['used']):.0f} calls a case",
            flush=True,
        )


if __name__ == "__main__":
    main()
