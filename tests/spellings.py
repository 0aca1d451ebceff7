"""Random texts with a name or a sentence in them, spelled in every way that an erasure must see through."""

import html
import json
import re
import unicodedata

NAMES = [
    *("Ann", "al", "u1", "42", "ann@example.com", "José Núñez", "Ørsted", "İlkay Işık", "Straße", "O'Brien"),
    *(
        "Οδυσσεύς",
        "Ἅιδης",
        "ᾠδή",
        "Ёлкин",
        "王小明",
        "김민준",
        "ガイド",
        "Nguyễn Thị",
        "Ǿyvind",
        "#7",
        "\u0301",
    ),
    *("+44 20 7946 0958", "020 7946 0958", "0044 (0)20 7946 0958", "(555) 010-0199", "4111 1111 1111 1111"),
    *("٠١٢٣٤٥٦٧", "+1 555 010 0142", "07700 900123"),
]
SENTENCES = [
    *("Vegan", "Likes tea", "Allergic to peanuts and shellfish.", "Her key is sk-test-4f9a8b7c6d5e4f3a."),
    "Prefers a window seat on long flights, and asks for the vegetarian meal a week ahead.",
    *(
        "Déjà vu at the café in Besançon, ½ an hour late",
        "对花生过敏，不吃海鲜",
        "ﬁnds ＦＵＬＬ width ⑴ ﷺ odd",
    ),
    *('{"note": "moved to Zürich in May", "card": 4111111111111111}', "C:\\new\\table of 3 & more <b>"),
]
_BETWEEN = [
    " ",
    " ",
    " ",
    "",
    "\n",
    "\n> ",
    "\t",
    ", ",
    ". ",
    "-",
    "_",
    "/",
    "\u00a0",
    "\u0301",
    "ι",
    "的",
    "\0",
]
_OTHERS = ["the", "planned", "x", "7", "likes", "window", "&amp;", "\\n", "ſ", "\u212a", "\u0345", "😀", "ß"]
_SPELLINGS = [
    *(str, str, str.upper, str.lower, str.swapcase, str.casefold, html.escape),
    lambda text: unicodedata.normalize("NFD", text),
    lambda text: unicodedata.normalize("NFKC", text),
    lambda text: re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text)),
    lambda text: json.dumps(text)[1:-1],
    lambda text: text.encode("ascii", "xmlcharrefreplace").decode(),
    lambda text: text.replace("+44 ", "0").replace("020", "+44 (0) 20").replace("07700", "00447700"),
    lambda text: text.replace("s", "ſ").replace("k", "\u212a").replace("ι", "\u0345"),
]


def respelled(random, text):
    for spell in random.choices(_SPELLINGS, k=2):
        text = spell(text)
    if random.random() < 0.4:
        text = text.replace(" ", random.choice([*_BETWEEN, "\u2011\u2011\u2011", " \r\n "]))
    if random.random() < 0.2:
        at = random.randrange(len(text) + 1)
        text = text[:at] + random.choice(_BETWEEN) + text[at:]
    return text


def text_with(random, sought):
    """Some of what is `sought`, whole or in part, among other words."""
    pieces = [respelled(random, each) for each in random.choices(sought, k=random.randint(1, 2))]
    pieces += random.choices(_OTHERS, k=random.randint(0, 3))
    random.shuffle(pieces)
    text = pieces[0] + "".join(random.choice(_BETWEEN) + piece for piece in pieces[1:])
    return text[random.randrange(len(text) + 1) :] if random.random() < 0.15 else text
